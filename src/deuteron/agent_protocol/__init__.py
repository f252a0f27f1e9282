"""What servers and agents tell each other."""

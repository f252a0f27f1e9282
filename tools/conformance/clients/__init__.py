"""Real programs that use the Networking API, one run for each."""

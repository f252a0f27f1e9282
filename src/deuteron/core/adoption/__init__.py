"""What a feature needs to take its resources over from Neutron."""

"""Looks at the host's switch for the servers: tunnels, probes, traffic counts and flows."""

"""The names of ports and floating IPs, inside OVN and in an external DNS service."""

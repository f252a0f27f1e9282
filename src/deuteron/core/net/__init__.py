"""Addresses, protocols and DHCP options. No I/O."""

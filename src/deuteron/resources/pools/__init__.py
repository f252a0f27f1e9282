"""Subnet pools, and the address scopes that keep pools from overlapping."""

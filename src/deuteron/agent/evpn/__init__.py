"""Tells FRR of the VNIs whose routers OVN has placed on this host."""

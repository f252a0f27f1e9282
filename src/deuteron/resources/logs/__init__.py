"""Logs of the packets that security groups accept or drop."""

"""Follows a packet through OVN's logical pipelines."""

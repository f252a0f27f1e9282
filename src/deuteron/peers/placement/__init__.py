"""Keeps Placement told of bandwidth, of routed networks, and of what servers hold."""

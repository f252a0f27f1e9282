"""Ports: their addresses, security, binding and status."""

"""Subnets and the allocation of their addresses."""

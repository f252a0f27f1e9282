"""Reads Neutron's config files into typed settings."""

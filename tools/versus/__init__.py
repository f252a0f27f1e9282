"""Gives Deuteron and stock Neutron the same work."""

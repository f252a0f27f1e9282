"""Checks everything that a whole cloud depends on."""

"""Walks the chain of things that make a resource work, up to the first that is broken."""

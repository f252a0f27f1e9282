"""Serves the declared resources over HTTP."""

"""Starts the server, and builds each worker from the parts of `core` and the features."""

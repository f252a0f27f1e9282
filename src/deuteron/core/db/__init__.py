"""Connections, transactions and typed rows."""

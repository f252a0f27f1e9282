"""Runs inside the node, with nothing but the installed wheel."""

"""The commands. They build everything and wire it together."""

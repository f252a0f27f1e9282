"""The operator's files, read once into frozen settings."""

"""Projections: the NB rows of one key, as pure functions of its state and the settings."""

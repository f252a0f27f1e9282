"""Alembic's environment. A released file in `versions/` is never edited."""

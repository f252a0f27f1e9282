"""The migrations, and the column types that they use. Released ones are never edited or moved."""

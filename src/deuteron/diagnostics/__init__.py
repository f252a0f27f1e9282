"""`explain`, `trace` and `doctor`."""

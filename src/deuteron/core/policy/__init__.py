"""Who a caller is, and what policy lets the caller do."""

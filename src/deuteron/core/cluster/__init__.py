"""How workers share the work: a hash ring and a leader."""

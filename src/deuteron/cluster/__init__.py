"""How workers share the work: the ring, and the leader."""

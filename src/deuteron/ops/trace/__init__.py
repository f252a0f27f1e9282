"""Says whether traffic passes, from what `ovn-trace` makes of a packet and of its reply."""

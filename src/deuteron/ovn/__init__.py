"""Makes the Northbound database match SQL, and SQL's statuses match what OVN shows."""

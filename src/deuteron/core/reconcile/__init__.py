"""Makes the Northbound database match SQL."""

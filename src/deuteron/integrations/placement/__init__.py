"""Reports providers to Placement, and changes allocations there."""

"""Who changed what, and when. Entries commit with their change, and outlive the resource."""

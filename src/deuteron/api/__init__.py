"""HTTP. Generic over the declarations: it knows no one resource's rules."""

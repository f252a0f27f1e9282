"""How a resource is declared, read and written."""

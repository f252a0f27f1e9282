"""Routers. They route between their interfaces; a gateway is recorded, but carries nothing."""

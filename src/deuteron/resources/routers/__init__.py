"""Routers: their interfaces, gateways and routes, and which chassis carry them."""

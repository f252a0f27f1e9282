"""Ports on SR-IOV cards, and the agents of Neutron's that look after them."""

"""Wires a host's bridges for the `ovn-bgp` plug-in. FRR speaks BGP, and OVN feeds it."""

"""OpenStack Networking on OVN."""

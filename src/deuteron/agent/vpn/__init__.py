"""Runs routers' IPsec tunnels: a namespace and a strongSwan for each router."""

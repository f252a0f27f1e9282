"""A private OVN, hosts and guests in sealed namespaces, and a stand-in Nova."""

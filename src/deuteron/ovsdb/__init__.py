"""An OVSDB client (RFC 7047) and its replica. It knows nothing of OVN's tables."""

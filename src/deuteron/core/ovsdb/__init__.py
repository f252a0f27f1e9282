"""An asyncio client for OVSDB (RFC 7047)."""

"""The process that reads guests' bytes and talks to Nova. It runs without privileges."""

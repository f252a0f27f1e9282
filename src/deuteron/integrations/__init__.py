"""Sends to other OpenStack services, and answers agents on the message bus."""

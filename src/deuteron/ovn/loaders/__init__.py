"""Reads from SQL the state that each projection needs, for many keys at once.

What a loader reads from another resource must also be listed in `resources/machinery/fanout.py`.
"""

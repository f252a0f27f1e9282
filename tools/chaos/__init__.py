"""Runs a cloud under faults, and checks that nothing is lost. See docs/failures.md."""

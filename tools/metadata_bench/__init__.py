"""The parts of tools/bench_metadata.py."""

"""The metadata agent, which runs on every compute host."""

"""QoS policies, their rules, and what they ask of ports and of Placement."""

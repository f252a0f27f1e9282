from harness.northbound import has_dynamic_routing

# What an older OVN gets is tested with ovn-bgp. `scripts/conformance evpn` has the packets.
collect_ignore = [] if has_dynamic_routing() else ["test_rows.py"]

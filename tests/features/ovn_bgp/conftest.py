from harness.northbound import has_dynamic_routing

# Each file is about one kind of OVN. `scripts/conformance bgp` has the packets.
collect_ignore = ["test_old_ovn.py" if has_dynamic_routing() else "test_rows.py"]

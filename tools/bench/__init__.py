"""The benchmarks. Each is a module whose `main(argv)` returns the exit status or exits."""

BENCHMARKS = (
    "neutron",
    "cpu",
    "scale",
    "neighbours",
    "growth",
    "ports",
    "gateways",
    "firewalls",
    "vpns",
    "history",
    "metadata",
    "scrapes",
    "console",
    "advertised",
)

"""The server's counters. `serve` sets prometheus_client up to sum them over its workers."""

from prometheus_client import Counter, Histogram

_SECONDS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 300)

REQUESTS = Histogram(
    "deuteron_request_seconds",
    "Time to answer a request",
    ("method", "route", "status"),
    buckets=_SECONDS,
)
BOOT_STAGES = Histogram(
    "deuteron_boot_stage_seconds",
    "Time of each stage: written (commit to NB rows), bound (creation to binding), "
    "up (binding to up in OVN), announced (up to Nova's answer)",
    ("stage",),
    buckets=_SECONDS,
)
REPAIRS = Counter("deuteron_repairs", "Keys whose NB rows had drifted", ("kind",))
WRITE_FAILURES = Counter("deuteron_write_failures", "Failures to write a key's NB rows", ("kind",))

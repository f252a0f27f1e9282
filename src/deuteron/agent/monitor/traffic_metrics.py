"""The traffic counts of this host, for Prometheus. Each starts at 0 with the agent."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from prometheus_client.core import CounterMetricFamily
from prometheus_client.registry import Collector

from deuteron.agent_protocol.monitor import Counts, Subject

_LABELS = {
    "port": ["port_id"],
    "gateway": ["router_id"],
    "floating_ip": ["router_id", "fixed_ip_address"],
}


class TrafficMetrics(Collector):
    def __init__(self) -> None:
        # By kind, and the values of its labels. It is replaced whole, since a thread reads it.
        self._totals: dict[tuple[str, ...], Counts] = {}

    def add(self, added: Sequence[tuple[Subject, Counts]]) -> None:
        """It names all that the host still counts. The others are dropped."""
        sums: dict[tuple[str, ...], Counts] = defaultdict(Counts)
        for subject, counts in added:
            sums["gateway" if subject.inner else "port", subject.id] += counts
            # A floating IP's rules name a single IPv4 address.
            if "." in subject.inner and "/" not in subject.inner:
                sums["floating_ip", subject.id, subject.inner] += counts
        self._totals = {key: self._totals.get(key, Counts()) + more for key, more in sums.items()}

    def collect(self) -> Iterator[CounterMetricFamily]:
        totals = self._totals
        for kind, labels in _LABELS.items():
            for unit in ("bytes", "packets"):
                family = CounterMetricFamily(
                    f"deuteron_{kind}_{unit}",
                    f"The {unit} that this host has counted for each {kind.replace('_', ' ')}",
                    labels=[*labels, "direction"],
                )
                for (its_kind, *values), counts in totals.items():
                    for direction in ("ingress", "egress") if its_kind == kind else ():
                        family.add_metric(
                            [*values, direction], getattr(counts, f"{direction}_{unit}")
                        )
                yield family

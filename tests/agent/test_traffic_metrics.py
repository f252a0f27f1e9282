from prometheus_client import CollectorRegistry

from deuteron.agent.monitor.traffic_metrics import TrafficMetrics
from deuteron.agent_protocol.monitor import Counts, Subject


def test_counts_add_up_for_ports_gateways_and_floating_ips_until_they_leave_the_host():
    (registry := CollectorRegistry()).register(metrics := TrafficMetrics())
    counts = Counts(ingress_bytes=100, ingress_packets=1, egress_bytes=30, egress_packets=2)
    of_router = [(Subject("r", inner), counts) for inner in ("10.0.0.5", "10.0.0.0/24")]
    for _ in range(2):
        metrics.add([(Subject("p"), counts), *of_router])

    def value(name, direction, **labels):
        return registry.get_sample_value(
            f"deuteron_{name}_total", {**labels, "direction": direction}
        )

    assert value("port_bytes", "ingress", port_id="p") == 200
    assert value("gateway_packets", "egress", router_id="r") == 8
    assert value("floating_ip_bytes", "egress", router_id="r", fixed_ip_address="10.0.0.5") == 60
    metrics.add(of_router)
    assert value("port_bytes", "ingress", port_id="p") is None

"""What the agent tells Prometheus."""

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, start_http_server

from deuteron.agent.monitor.traffic_metrics import TrafficMetrics
from deuteron.core.config.agent import Monitor
from deuteron.core.errors import CannotStart

_REGISTRY = CollectorRegistry()
_PREFIX = "deuteron_metadata"


def _gauge(name: str, meaning: str) -> Gauge:
    return Gauge(name, meaning, namespace=_PREFIX, registry=_REGISTRY)


def _counter(name: str, meaning: str, label: str) -> Counter:
    return Counter(name, meaning, [label], namespace=_PREFIX, registry=_REGISTRY)


def _histogram(name: str, meaning: str) -> Histogram:
    return Histogram(name, meaning, namespace=_PREFIX, registry=_REGISTRY)


REQUESTS = _counter("requests", "Guests' requests, by the status of the reply", "status")
REQUEST_SECONDS = _histogram("request_seconds", "Time to answer a request, Nova's included")
WIRING_SECONDS = _histogram("wiring_seconds", "Time to set up a network")
RESTARTS = _counter("restarts", "Helper processes that ended and were replaced", "program")
NETWORKS = _gauge("networks", "Networks that are served")
FAILING = _gauge("networks_failing", "Networks whose last set-up or removal failed")
GUESTS = _gauge("guest_ports", "Ports that may call")
BINDINGS = _gauge("port_bindings", "Port_Binding rows in the replica of SB")
SOUTHBOUND = _gauge("southbound_connected", "1 while connected to SB")


_REGISTRY.register(TRAFFIC := TrafficMetrics())


def publish(monitor: Monitor) -> None:
    if monitor.port:
        try:
            start_http_server(monitor.port, monitor.host, _REGISTRY)
        except OSError as error:
            raise CannotStart(f"[deuteron] agent_monitor_port: {error.strerror}") from None

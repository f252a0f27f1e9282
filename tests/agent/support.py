"""Asks from inside a guest, and looks at what an agent has built."""

import contextlib
import http.client
import json
from pathlib import Path

from prometheus_client.parser import text_string_to_metric_families

from deuteron.lab.processes import wait_for
from deuteron.lab.server import merged

FRONTENDS = ("builtin", "haproxy")
HOSTNAME = "/latest/meta-data/hostname"
METRICS_PORT = 9697
IPV6_RATE_LIMIT = 30
# Short enough to be waited for.
_OPTIONS = {
    "deuteron": {"agent_monitor_port": METRICS_PORT, "metadata_max_connections": 4},
    "DEFAULT": {"agent_down_time": 6},
    "metadata_haproxy": {"timeout_http_request": 2, "timeout_server": 2},
    "metadata_rate_limiting": {
        "rate_limit_enabled": True,
        "ip_versions": 6,
        "base_window_duration": 600,
        "base_query_rate_limit": IPV6_RATE_LIMIT,
        "burst_query_rate_limit": 1000,
    },
}


def reconfigure(host, overrides=None):
    """The host with haproxy also has the files of neutron-ovn-agent."""
    own = {
        "deuteron": {"metadata_frontend": host.frontend},
        "agent": {"extensions": "metadata" if host.frontend == "haproxy" else ""},
    }
    host.restart_agent(merged(_OPTIONS, own, overrides or {}))


def ask(guest, path=HOSTNAME, method="GET", *, ip_version=4, timeout=5, **request):
    with contextlib.closing(guest.metadata_client(ip_version, timeout)) as client:
        client.request(method, path, **request)
        response = client.getresponse()
        return response.status, response.read()


def name_of(guest, ip_version=4, timeout=20):
    """Waits until the guest is served."""

    def attempt():
        with contextlib.suppress(OSError, http.client.HTTPException):
            status, body = ask(guest, ip_version=ip_version, timeout=0.25)
            return status == 200 and body.decode()

    return wait_for("metadata", attempt, timeout)


def send(guest, data):
    """The status of the reply to these bytes."""
    with guest.connect_to_metadata() as connection:
        connection.sendall(data)
        return status_from(connection)


def status_from(connection):
    """None if it is closed without a reply."""
    try:
        line = connection.makefile("rb").readline()
    except ConnectionError:
        return None
    return int(line.split()[1]) if line else None


def namespace(network):
    return f"ovnmeta-{network['id']}"


def devices(network):
    """The outer and the inner one."""
    return [f"tap{network['id'][:10]}{end}" for end in (0, 1)]


def inside(host, network, *argv):
    return host.namespace.run("nsenter", f"--net=/run/netns/{namespace(network)}", *argv)


def inner_link(host, network):
    (link,) = json.loads(inside(host, network, "ip", "-j", "addr", "show", devices(network)[1]))
    return {**link, "cidrs": {f"{a['local']}/{a['prefixlen']}" for a in link["addr_info"]}}


def objects(host, network):
    """Changes if the namespace, the veth or the switch's port is made again."""
    return (
        host.namespace.run("stat", "-c%i", f"/run/netns/{namespace(network)}"),
        inner_link(host, network)["link_index"],
        host.vsctl("get", "Interface", devices(network)[0], "_uuid"),
    )


def metric(host, name, **labels):
    """None while the agent is not up."""
    with host.namespace.socket() as connection:
        if connection.connect_ex(("127.0.0.1", METRICS_PORT)):
            return None
        connection.sendall(b"GET /metrics HTTP/1.0\r\n\r\n")
        text = connection.makefile("rb").read().partition(b"\r\n\r\n")[2].decode()
    samples = (s for family in text_string_to_metric_families(text) for s in family.samples)
    key = f"deuteron_metadata_{name}", labels
    return sum(sample.value for sample in samples if (sample.name, sample.labels) == key)


def processes(host, word):
    """The /proc folders of the agent's descendants that have this word in their command line."""
    found, unvisited = [], [Path(f"/proc/{host.agent.process.pid}")]
    while unvisited:
        folder = unvisited.pop()
        with contextlib.suppress(OSError):
            lists = [file.read_text() for file in folder.glob("task/*/children")]
            unvisited += [Path("/proc", pid) for text in lists for pid in text.split()]
            found += [folder] * (word.encode() in (folder / "cmdline").read_bytes())
    return found


def logged(host, text):
    wait_for(f"'{text}' in the agent's log", lambda: text in host.agent.log.read_text())

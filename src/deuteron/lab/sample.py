"""A small cloud of three projects with steady traffic, and three things broken on purpose."""

import contextlib
import itertools
import threading
from collections.abc import Callable

from deuteron.lab.client import Json
from deuteron.lab.cloud import Lab
from deuteron.lab.guests import Guest
from deuteron.lab.machines import Outside
from deuteron.lab.processes import LabError

PROJECTS = ("shop", "analytics", "intranet")
HOSTS = 3
FAULTS = (
    "web-1 cannot reach db-1 on TCP port 5432: the group db has no rule for it",
    "worker-2 is bound to host-2, but was never plugged",
    "host-3 is dead, and wiki-1 with it",
)

_SECONDS_BETWEEN_BURSTS = 2.0


def build(lab: Lab, project_id: Callable[[str], str] = str) -> None:
    """It needs `HOSTS` hosts, and gateways. Without Keystone, a project's name is its id."""
    public = lab.create_public_network()
    shop, analytics, intranet = (_Project(lab, project_id(name), public) for name in PROJECTS)

    front, back = shop.network("frontend", "10.1.0.0/24"), shop.network("backend", "10.1.1.0/24")
    web, db = shop.group("web", 80, 443), shop.group("db", 22)
    web_1, web_2 = shop.boot("web-1", front, web, 0), shop.boot("web-2", front, web, 1)
    db_1 = shop.boot("db-1", back, db, 1)
    shop.floating_ip(web_1)

    batch, workers = analytics.network("batch", "10.2.0.0/24"), analytics.group("workers", 22)
    worker = analytics.boot("worker-1", batch, workers, 0)
    lab.compute.bind(analytics.port("worker-2", batch, workers), lab.hosts[1].name)

    office = intranet.network("office", "10.3.0.0/24")
    intranet.floating_ip(intranet.boot("wiki-1", office, intranet.group("wiki", 443), HOSTS - 1))
    lab.hosts[HOSTS - 1].crash()
    lab.hosts[HOSTS - 1].agent.kill()

    address = {
        guest: lab.api.get(f"ports/{guest.port_id}")["fixed_ips"][0]["ip_address"]
        for guest in (web_2, db_1)
    }

    def burst(number: int) -> None:
        for guest, size in (web_1, 1400), (worker, 600):
            options = f"-c{1 + (number * size // 1000) % 9}", "-i0.01", "-W1", f"-s{size}"
            guest.run("busybox", "ping", *options, Outside.FAR_AWAY)
        web_1.can_connect(web_2, address[web_2], 80)
        web_1.can_connect(db_1, address[db_1], 5432, timeout=0.5)

    _repeat(lab, burst)


def _repeat(lab: Lab, burst: Callable[[int], None]) -> None:
    has_ended = threading.Event()

    def run() -> None:
        for number in itertools.count():
            with contextlib.suppress(LabError, OSError):
                burst(number)
            if has_ended.wait(_SECONDS_BETWEEN_BURSTS):
                return

    (thread := threading.Thread(target=run, daemon=True)).start()
    lab.stack.callback(thread.join)
    lab.stack.callback(has_ended.set)


class _Project:
    """The admin makes its resources."""

    def __init__(self, lab: Lab, project_id: str, public: Json) -> None:
        self._lab, self._id, self._public_id = lab, project_id, public["id"]
        gateway = {"network_id": self._public_id}
        self._router = self._create("routers", name="edge", external_gateway_info=gateway)

    def network(self, name: str, cidr: str) -> Json:
        network = self._create("networks", name=name)
        subnet = self._create(
            "subnets", name=name, network_id=network["id"], cidr=cidr, ip_version=4
        )
        path = f"routers/{self._router['id']}/add_router_interface"
        self._lab.api.call("PUT", path, {"subnet_id": subnet["id"]})
        return network

    def group(self, name: str, *tcp_ports: int) -> Json:
        group = self._create("security-groups", name=name)
        ingress = {"security_group_id": group["id"], "direction": "ingress"}
        self._create("security-group-rules", protocol="icmp", **ingress)
        for port in tcp_ports:
            ports = {"port_range_min": port, "port_range_max": port}
            self._create("security-group-rules", protocol="tcp", **ports, **ingress)
        logged = {"resource_type": "security_group", "resource_id": group["id"], "event": "ALL"}
        self._create("log/logs", name=name, **logged)
        return group

    def port(self, name: str, network: Json, group: Json) -> Json:
        return self._lab.compute.create_port(name, network["id"], security_groups=[group["id"]])

    def boot(self, name: str, network: Json, group: Json, host: int) -> Guest:
        guest = self._lab.compute.boot(self.port(name, network, group), self._lab.hosts[host])
        if guest.lease() is None:
            raise LabError(f"{name} got no DHCP lease")
        return guest

    def floating_ip(self, guest: Guest) -> None:
        self._create("floatingips", floating_network_id=self._public_id, port_id=guest.port_id)

    def _create(self, path: str, **values: object) -> Json:
        created: Json = self._lab.api.create(path, values, project_id=self._id)
        return created

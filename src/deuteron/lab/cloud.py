"""A whole cloud on one machine. Leaving the `with` block ends and removes all of it."""

import tempfile
from contextlib import ExitStack
from pathlib import Path
from typing import Any, Self

from deuteron.lab.central import Central
from deuteron.lab.client import ApiClient, Json
from deuteron.lab.compute import Compute
from deuteron.lab.hosts import PHYSNET, Host, make_fabric
from deuteron.lab.installation import Installation
from deuteron.lab.machines import Outside
from deuteron.lab.nova import Nova
from deuteron.lab.server import Config, Server, free_port, merged

# Socket paths are short, and the lab's namespaces have a /run of their own.
_LONGEST_TEMPORARY_PATH = 40


class Lab:
    def __init__(self, ovn: Installation | None = None, *, clustered: bool = False) -> None:
        self._is_clustered = clustered
        self.ovn = ovn or Installation()
        self.hosts: list[Host] = []
        self.gateways: list[Host] = []
        self.stack = ExitStack()

    def __enter__(self) -> Self:
        with ExitStack() as stack:
            parent = tempfile.gettempdir()
            if len(parent) > _LONGEST_TEMPORARY_PATH or parent.startswith(("/run", "/var/run")):
                parent = "/tmp"
            self.home = Path(
                stack.enter_context(tempfile.TemporaryDirectory("", "deuteron-", parent))
            )
            self.database = self.home / "deuteron.db"
            stack.enter_context(self.stack)
            self.central = Central(self.stack, self.ovn, self.home, clustered=self._is_clustered)
            self.nova = Nova(self.stack)
            self._exit = stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._exit.close()

    def add_hosts(self, count: int, gateways: int = 0) -> None:
        """Raises NoHosts where there cannot be any. Gateway hosts come with an outside."""
        fabric = make_fabric(self.stack, self.ovn)
        names = [f"host-{n + 1}" for n in range(count)] + [
            f"gateway-{n + 1}" for n in range(gateways)
        ]
        everyone = [
            Host(self.stack, self.ovn, fabric, self.home, n + 1, name)
            for n, name in enumerate(names)
        ]
        self.hosts, self.gateways = everyone[:count], everyone[count:]
        for host in everyone:
            host.start(self.central, is_gateway=host in self.gateways)
            if host in self.hosts:
                host.start_agent(self.central, self.nova)
        if gateways:
            self.outside = Outside(fabric)
            self.stack.callback(self.outside.namespace.close)
        # Closed from within, the namespace takes its processes along and leaves no orphans.
        self.stack.callback(fabric.close)
        for host in everyone:
            host.meet(everyone)
            self.central.sbctl("wait-until", "Chassis_Private", host.chassis)
        self.central.nbctl("--wait=hv", "sync")

    def start_server(
        self, overrides: Config | None = None, log: Path | None = None, **options: Any
    ) -> None:
        config = merged(self.config(), overrides or {})
        is_ready = self.database.exists() and config["database"] == self.config()["database"]
        log = log or self.home / "server.log"
        self.server = Server(
            config, self.home / "deuteron.conf", log, upgrade=not is_ready, **options
        )
        self.stack.callback(self.server.kill)
        self.api = ApiClient(self.server.port)
        self.stack.callback(self.api.close)
        self.compute = Compute(self.api, self.nova, self.central)
        self.stack.callback(self.compute.close)

    def create_public_network(self) -> Json:
        """The one that leads to the outside."""
        wire = {"provider:network_type": "flat", "provider:physical_network": PHYSNET}
        network: Json = self.api.create(
            "networks", {**wire, "router:external": True}, name="public"
        )
        addresses = {"cidr": Outside.CIDR, "gateway_ip": Outside.NEXT_HOP, "ip_version": 4}
        self.api.create("subnets", addresses, network_id=network["id"], enable_dhcp=False)
        return network

    def config(self) -> Config:
        return {
            "DEFAULT": {
                "auth_strategy": "noauth",
                "bind_host": "127.0.0.1",
                "bind_port": free_port(),
                "api_workers": 1,
                "service_plugins": (
                    "ovn-router,port_forwarding,qos,trunk,segments,log,pvlan,tapmirror,firewall_v2,"
                    "ovn-vpnaas"
                ),
            },
            "database": {"connection": f"sqlite:///{self.database}"},
            "ml2": {"project_network_types": "geneve"},
            "ml2_type_geneve": {"vni_ranges": "1:65535"},
            "ml2_type_vlan": {"network_vlan_ranges": PHYSNET},
            "ovn": {
                "ovn_nb_connection": self.central.nb.remote,
                "ovn_sb_connection": self.central.sb.remote,
                "ovn_metadata_enabled": True,
            },
            "nova": {
                "auth_type": "admin_token",
                "endpoint": self.nova.url,
                "token": self.nova.token,
            },
        }

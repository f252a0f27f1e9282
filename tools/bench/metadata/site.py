"""One host with a guest on each of many networks, in a cloud with many more ports."""

import json
import select
import subprocess
import sys
import uuid
from pathlib import Path

from deuteron.core import names
from deuteron.lab.cloud import Lab
from deuteron.lab.guests import Guest
from deuteron.lab.processes import Daemon, environment
from harness.chassis import FakeChassis
from harness.northbound import transact

_PORTS_OF_A_FAR_NETWORK = 100
_FAR_HOSTS = 10


class Site:
    """The `spares` are bound and running, but not plugged. No agent runs."""

    def __init__(self, lab: Lab, networks: int, spares: int) -> None:
        self.lab = lab
        lab.add_hosts(1)
        (self.host,) = lab.hosts
        self.host.agent.kill()
        quotas = dict.fromkeys(("quota_network", "quota_subnet", "quota_port"), -1)
        lab.start_server({"quotas": quotas})
        everyone = {f"vm-{n}": self._guest(f"vm-{n}") for n in range(networks + spares)}
        self.guests = dict([*everyone.items()][:networks])
        self.spares = dict([*everyone.items()][networks:])
        for guest in self.guests.values():
            guest.plug()
        lab.central.nbctl("--wait=hv", "sync")
        # northd would delete bindings that NB does not have. The agent needs neither program.
        lab.server.kill()
        lab.central.northd.kill()
        self._callers = subprocess.Popen(
            self.host.fabric.command([sys.executable, Path(__file__).with_name("callers.py")]),
            env=environment(),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )
        lab.stack.callback(self._callers.stdin.close)
        self.order({name: str(guest.namespace.path) for name, guest in everyone.items()})

    def order(self, job: dict) -> None:
        print(json.dumps(job), file=self._callers.stdin, flush=True)

    def result(self, agent: Daemon):
        while not select.select([self._callers.stdout], [], [], 1)[0]:
            for daemon in (agent, self.host.vswitchd, self.host.controller):
                daemon.wait_until("a sign of life", lambda: True)
        return json.loads(self._callers.stdout.readline())

    def count_bindings(self) -> int:
        return len(self.lab.central.sbctl("--bare", "--columns=_uuid", "list", "Port_B").split())

    def namespaces(self) -> dict[str, int]:
        folder = Path(f"/proc/{self.host.namespace.pid}/root/run/netns")
        return {name: (folder / name).stat().st_ino for name in self.host.agent_namespaces()}

    def grow_to(self, bindings: int) -> None:
        """With ports on other hosts."""
        count = bindings - self.count_bindings()
        ovn, remote = self.lab.ovn, self.lab.central.sb.remote
        hosts = [FakeChassis(ovn, remote).uuid for _ in range(_FAR_HOSTS)]
        for first in range(0, count, _PORTS_OF_A_FAR_NETWORK):
            switch = f"{names.SWITCH_PREFIX}{uuid.uuid4()}"
            row = {"tunnel_key": 100_000 + first, "external_ids": ["map", [["name", switch]]]}
            datapath = {"op": "insert", "table": "Datapath_Binding", "uuid-name": "net", "row": row}
            numbers = range(1, min(_PORTS_OF_A_FAR_NETWORK, count - first) + 1)
            ports = (_far_port(switch, n, hosts[n % _FAR_HOSTS]) for n in numbers)
            transact(ovn, remote, "OVN_Southbound", datapath, *ports)

    def _guest(self, name: str) -> Guest:
        api, compute = self.lab.api, self.lab.compute
        network_id = api.create("networks")["id"]
        api.create("subnets", network_id=network_id, ip_version=4, cidr="10.0.0.0/24")
        # The userspace conntrack of Open vSwitch 3.1.0 fails an assertion under such a load.
        port = compute.create_port(name, network_id, port_security_enabled=False)
        compute.bind(port, self.host.name)
        (service,) = api.get("ports", network_id=network_id, device_owner=names.METADATA_OWNER)
        own, next_hop = (each["fixed_ips"][0]["ip_address"] for each in (port, service))
        guest = compute.guests[port["id"]] = Guest(self.host, port["id"], port["mac_address"])
        # The timers of DHCP and ARP would hide the agent's time.
        guest.namespace.script(
            "ip link set eth0 up mtu 1442",
            f"ip addr add {own}/24 dev eth0",
            f"ip neigh add {next_hop} lladdr {service['mac_address']} dev eth0",
            f"ip route add default via {next_hop}",
        )
        return guest


def _far_port(switch: str, number: int, chassis: str) -> dict:
    addresses = f"fa:16:3e:00:00:{number:02x} 10.0.0.{number}"
    ids = {
        "neutron:cidrs": f"10.0.0.{number}/24",
        "neutron:device_id": str(uuid.uuid4()),
        "neutron:device_owner": "compute:nova",
        "neutron:network_name": switch,
        "neutron:port_name": "",
        "neutron:project_id": uuid.uuid4().hex,
        "neutron:revision_number": "4",
        "neutron:security_group_ids": str(uuid.uuid4()),
    }
    row = {
        "logical_port": str(uuid.uuid4()),
        "datapath": ["named-uuid", "net"],
        "tunnel_key": number,
        "chassis": ["uuid", chassis],
        "up": True,
        "mac": addresses,
        "port_security": addresses,
        "external_ids": ["map", [*ids.items()]],
    }
    return {"op": "insert", "table": "Port_Binding", "row": row}

"""Boots a guest as Nova boots a server: the same calls, in the same order."""

import json
import time
import uuid
from collections.abc import Callable, Sequence
from typing import Any

from deuteron.lab.central import Central
from deuteron.lab.client import ApiClient, Json
from deuteron.lab.guests import Guest
from deuteron.lab.hosts import Host
from deuteron.lab.network_data import Interface
from deuteron.lab.nova import Nova, Server
from deuteron.lab.processes import LabError, wait_for

DEVICE_OWNER = "compute:lab"

# Hears of each step: its name, and what came of it.
Report = Callable[[str, str], None]


def _quietly(_step: str, _result: str) -> None:
    pass


class Compute:
    def __init__(self, api: ApiClient, nova: Nova, central: Central) -> None:
        self._api = api
        self._nova = nova
        self._central = central
        self.guests: dict[str, Guest] = {}

    def create_port(
        self, name: str, network_id: str, report: Report = _quietly, **values: Any
    ) -> Json:
        api = self._api
        (network,) = api.get("networks", id=network_id)
        project_id = network["tenant_id"]
        limit = api.get(f"quotas/{project_id}")["port"]
        if 0 <= limit <= len(api.get("ports", tenant_id=project_id, fields="id")):
            raise LabError("Maximum number of ports exceeded")
        own = {"device_id": str(uuid.uuid4()), "admin_state_up": True, "tenant_id": project_id}
        # Nova leaves the name empty. Here it names the guest.
        port: Json = api.create("ports", own, network_id=network_id, name=name, **values)
        addresses = [entry["ip_address"] for entry in port["fixed_ips"]]
        report("port created", " ".join([port["mac_address"], *addresses]))
        return port

    def bind(self, port: Json, host_name: str, report: Report = _quietly) -> Json:
        server_id = port["device_id"] or str(uuid.uuid4())
        name = port["name"] or port["id"]
        server = Server(server_id, name, port["tenant_id"], host_name)
        self._nova.servers[server_id] = server
        binding = {"device_id": server_id, "device_owner": DEVICE_OWNER}
        bound: Json = self._api.update(
            f"ports/{port['id']}", {"binding:host_id": host_name}, **binding
        )
        if bound["binding:vif_type"] == "binding_failed":
            raise LabError(f"Binding failed for port {port['id']}; the server's log says why")
        server.interfaces.append(self._refresh_cache(bound))
        details = bound["binding:vif_details"]
        report("bound", f"{host_name}, {details['bridge_name']}, {details['datapath_type']}")
        return bound

    def plug(self, port: Json, host: Host, report: Report = _quietly) -> Guest:
        bridge = port["binding:vif_details"]["bridge_name"]
        guest = self.guests[port["id"]] = Guest(host, port["id"], port["mac_address"], bridge)
        guest.plug()
        report("plugged", f"iface-id {port['id']}")
        return guest

    def boot(self, port: Json, host: Host, report: Report = _quietly) -> Guest:
        """Up to the moment at which the guest may start to run."""
        started, port_id = time.monotonic(), port["id"]
        guest = self.plug(self.bind(port, host.name, report), host, report)
        if port["admin_state_up"]:
            self._central.nbctl("wait-until", "Logical_Switch_Port", port_id, "up=true")
            report("up in OVN", "Logical_Switch_Port up=true")
            wait_for("ACTIVE", lambda: self._api.get(f"ports/{port_id}")["status"] == "ACTIVE")
            report("ACTIVE", "the port's status")
            event = self._nova.wait_for_event("network-vif-plugged", port_id, started)
            report("network-vif-plugged received", f"server {event.server_id}")
        guest.power_on()
        return guest

    def first_breath(self, guest: Guest, report: Report = _quietly) -> None:
        """What cloud-init does: ask for an address, and then who it is."""
        lease = guest.lease()
        if lease is None:
            raise LabError("The guest got no DHCP lease")
        report("DHCP lease", f"{lease['ip']}/{lease['mask']}, MTU {lease['mtu']}")
        document = wait_for(
            "metadata", lambda: guest.fetch_metadata("/openstack/latest/meta_data.json").stdout
        )
        identity = json.loads(document)
        if identity["uuid"] != self._api.get(f"ports/{guest.port_id}")["device_id"]:
            raise LabError(f"The guest got the metadata of {identity['name']}")
        report("metadata fetched", f"hostname {identity['hostname']}")

    def destroy(self, port_id: str) -> None:
        """The port stays, unbound, as does one that a user gave to Nova."""
        self.guests.pop(port_id).destroy()
        unbound = {"binding:host_id": None, "device_id": "", "device_owner": ""}
        self._api.request("PUT", f"ports/{port_id}", {"port": unbound})

    def close(self) -> None:
        for guest in self.guests.values():
            guest.namespace.close()

    def _refresh_cache(self, port: Json) -> Interface:
        api, network = self._api, f"networks/{port['network_id']}"
        api.get("ports", tenant_id=port["tenant_id"], device_id=port["device_id"])
        fixed_ips: Sequence[Json] = port["fixed_ips"]
        for entry in fixed_ips:
            # To Nova, a 404 here means none.
            query = f"fixed_ip_address={entry['ip_address']}&port_id={port['id']}"
            api.request("GET", f"floatingips?{query}")
        subnets = api.get("subnets", id=[e["subnet_id"] for e in fixed_ips]) if fixed_ips else []
        for _ in subnets:
            api.get("ports", network_id=port["network_id"], device_owner="network:dhcp")
        api.get(network, fields="segments")
        api.get(network, fields=["provider:physical_network", "provider:network_type"])
        (found,) = api.get("networks", id=port["network_id"])
        return Interface(port, found, subnets)

"""The host's own Open vSwitch: who this host is, and the metadata ports on its bridge."""

import uuid

from deuteron.model import names
from deuteron.ovsdb import operations as ops
from deuteron.ovsdb.client import Client, Endpoint
from deuteron.ovsdb.operations import Operation
from deuteron.ovsdb.replica import Replica, Row

_ROOT = "Open_vSwitch"


class Switch:
    def __init__(self, endpoint: Endpoint) -> None:
        self._replica = replica = Replica(
            {
                _ROOT: ("external_ids",),
                "Bridge": ("name", "ports", "datapath_type"),
                "Port": ("name",),
                "Interface": ("name", "external_ids"),
            }
        )
        self._named = {
            table: replica.index(table, lambda row: [row["name"]])
            for table in ("Bridge", "Port", "Interface")
        }
        self._bridges_with = replica.containers("Bridge", "ports")
        self.client = Client(_ROOT, endpoint, replica)

    @property
    def chassis_name(self) -> str:
        return self._setting("system-id")

    @property
    def bridge_name(self) -> str:
        return self._setting("ovn-bridge") or names.DEFAULT_BRIDGE

    @property
    def is_userspace(self) -> bool:
        return self._bridge()["datapath_type"] not in ("", "system")

    async def plug(self, device: str, port_id: str) -> None:
        """ovn-controller binds the port whose id is the interface's `iface-id`."""
        bridge = self._bridge()
        ports, interfaces = self._named["Port"].get(device), self._named["Interface"].get(device)
        is_on_bridge = any(port["_uuid"] in bridge["ports"] for port in ports)
        if is_on_bridge and any(i["external_ids"].get("iface-id") == port_id for i in interfaces):
            return
        port, interface = str(uuid.uuid4()), str(uuid.uuid4())
        ids = ["map", [["iface-id", port_id]]]
        await self.client.transact(
            [
                ops.require_row("Bridge", bridge["_uuid"]),
                *self._removal(device),
                ops.insert("Interface", interface, {"name": device, "external_ids": ids}),
                ops.insert("Port", port, {"name": device, "interfaces": ["uuid", interface]}),
                ops.mutate("Bridge", bridge["_uuid"], ops.members("ports", "insert", [port])),
            ]
        )

    async def unplug(self, device: str) -> None:
        if removal := self._removal(device):
            await self.client.transact(removal)

    def _removal(self, device: str) -> list[Operation]:
        return [
            ops.mutate("Bridge", bridge["_uuid"], ops.members("ports", "delete", [port["_uuid"]]))
            for port in self._named["Port"].get(device)
            for bridge in self._bridges_with.get(port["_uuid"])
        ]

    def _bridge(self) -> Row:
        if found := self._named["Bridge"].get(self.bridge_name):
            return found[0]
        raise LookupError(f"Open vSwitch has no bridge {self.bridge_name}")

    def _setting(self, key: str) -> str:
        row = self._replica.only_row(_ROOT)
        return str(row["external_ids"].get(key, "")) if row else ""

"""The host's own Open vSwitch: who this host is, and the metadata ports on its bridge."""

import contextlib
import uuid

from deuteron.core import names
from deuteron.core.config.agent import LocalSwitch
from deuteron.core.errors import CannotStart
from deuteron.core.ovsdb import operations as ops
from deuteron.core.ovsdb.client import Client, Endpoint, Rejected
from deuteron.core.ovsdb.operations import Operation
from deuteron.core.ovsdb.replica import Replica, Row
from deuteron.core.ovsdb.tls import context_for

_ROOT = "Open_vSwitch"
_PATIENCE_MS = 5000


class Switch:
    def __init__(self, settings: LocalSwitch) -> None:
        self._replica = replica = Replica(
            {
                _ROOT: ("external_ids",),
                "Bridge": ("name", "ports", "datapath_type"),
                "Port": ("name",),
                "Interface": ("name", "external_ids", "ofport"),
            }
        )
        self._named = {
            table: replica.index(table, lambda row: [row["name"]])
            for table in ("Bridge", "Port", "Interface")
        }
        self._bridges_with = replica.containers("Bridge", "ports")
        self._plugged = replica.index("Interface", _working_interface_id)
        self.client = Client(_ROOT, endpoint_of(settings), replica)

    @property
    def chassis_name(self) -> str:
        return self.setting("system-id")

    @property
    def bridge_name(self) -> str:
        return self.setting("ovn-bridge") or names.DEFAULT_BRIDGE

    @property
    def is_userspace(self) -> bool:
        bridges = self._named["Bridge"].get(self.bridge_name)
        return any(bridge["datapath_type"] not in ("", "system") for bridge in bridges)

    @property
    def plugged(self) -> dict[str, str]:
        """By port, the instance that os-vif or libvirt has plugged it for. Empty if unsaid."""
        index = self._plugged
        notes = {port_id: index.get(port_id)[0]["external_ids"] for port_id in [*index.keys()]}
        return {id_: ids.get("vm-uuid") or ids.get("vm-id", "") for id_, ids in notes.items()}

    @property
    def openflow_ports(self) -> dict[str, int]:
        """By port, the number of its interface."""
        rows = {port_id: self._plugged.get(port_id)[0] for port_id in [*self._plugged.keys()]}
        return {port_id: row["ofport"] for port_id, row in rows.items() if row["ofport"]}

    def port_on(self, device: str) -> str:
        rows = self._named["Interface"].get(device)
        return str(rows[0]["external_ids"].get("iface-id", "")) if rows else ""

    def has(self, device: str, port_id: str) -> bool:
        ports, interfaces = self._named["Port"].get(device), self._named["Interface"].get(device)
        return any(
            bridge["name"] == self.bridge_name
            for port in ports
            for bridge in self._bridges_with.get(port["_uuid"])
        ) and any(row["external_ids"].get("iface-id") == port_id for row in interfaces)

    def carries(self, device: str, port_id: str) -> bool:
        """It is plugged, and the switch has not lost the device."""
        return bool(self._plugged.get(port_id)) and self.has(device, port_id)

    def what_is_wrong_with(self, port_id: str) -> tuple[str, str] | None:
        """A cause and a sentence, if the device that Nova names after the port is badly plugged."""
        for device in (f"{prefix}{port_id[:11]}" for prefix in ("tap", "vhu")):
            for row in self._named["Interface"].get(device):
                if (found := row["external_ids"].get("iface-id", "")) != port_id:
                    return "wrong_iface_id", f"{device} has iface-id {found[:40]!r}"
                if not self.has(device, port_id):
                    return "wrong_bridge", f"{device} is not on {self.bridge_name}"
                if row["ofport"] == -1:
                    return "no_device", f"{device} is in Open vSwitch, but the device is gone"
        return None

    async def plug(self, device: str, port_id: str) -> None:
        """ovn-controller binds the port whose id is the interface's `iface-id`."""
        if self.has(device, port_id):
            return
        bridge = self._bridge()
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
        """Waits for ovs-vswitchd, which would take a new device of that name for the old one."""
        if not (removal := self._removal(device)):
            return
        root = {"table": _ROOT, "where": []}
        *_, ticket = await self.client.transact(
            [
                *removal,
                {"op": "mutate", **root, "mutations": [("next_cfg", "+=", 1)]},
                {"op": "select", **root, "columns": ["next_cfg"]},
            ]
        )
        is_done = [("cur_cfg", ">=", ticket["rows"][0]["next_cfg"])]
        wait = {"op": "wait", "table": _ROOT, "timeout": _PATIENCE_MS, "where": is_done}
        # If it is not running, it will look at the devices afresh when it starts.
        with contextlib.suppress(Rejected):
            await self.client.transact([{**wait, "columns": [], "until": "!=", "rows": []}])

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

    def setting(self, key: str) -> str:
        row = self._replica.only_row(_ROOT)
        return str(row["external_ids"].get(key, "")) if row else ""


def _working_interface_id(row: Row) -> list[str]:
    """An interface outlives its device, with -1 for its number."""
    port_id = row["external_ids"].get("iface-id")
    return [port_id] if port_id and row["ofport"] != -1 else []


def endpoint_of(settings: LocalSwitch) -> Endpoint:
    files = settings.ssl_key_file, settings.ssl_cert_file, settings.ssl_ca_cert_file
    try:
        tls = context_for(settings.ovsdb_connection, *files)
    except OSError as error:
        raise CannotStart(f"[ovs] cannot use the ssl_ files: {error}") from None
    return Endpoint(settings.ovsdb_connection, tls, load_timeout=settings.ovsdb_connection_timeout)

"""The server's SB replica: the chassis, and which of them has each port up. No I/O."""

from collections.abc import Iterable

from deuteron.core import names
from deuteron.core.ovsdb.replica import Replica, Row

GLOBAL = "SB_Global"
CHASSIS = "Chassis"
CHASSIS_PRIVATE = "Chassis_Private"
PORT_BINDING = "Port_Binding"
# Those that do not grow with the ports.
HOST_TABLES = (GLOBAL, CHASSIS, CHASSIS_PRIVATE)
REDIRECT_PREFIX = "cr-"


class Southbound:
    def __init__(self) -> None:
        self.replica = Replica(
            {
                GLOBAL: ("nb_cfg",),
                CHASSIS: ("name", "hostname", "other_config"),
                CHASSIS_PRIVATE: ("name", "chassis", "nb_cfg", "nb_cfg_timestamp", "external_ids"),
                PORT_BINDING: ("logical_port", "chassis", "additional_chassis", "up"),
            }
        )
        self.chassis_by_host = self.replica.index(CHASSIS, lambda row: [row["hostname"]])
        self.chassis_by_name = self.replica.index(CHASSIS, lambda row: [row["name"]])
        self.private_by_name = self.replica.index(CHASSIS_PRIVATE, lambda row: [row["name"]])
        self._bindings = self.replica.index(PORT_BINDING, lambda row: [row["logical_port"]])
        self.moving_ports = self.replica.index(
            PORT_BINDING, lambda row: [row["logical_port"]] if row["additional_chassis"] else []
        )

    def other_chassis(self, port_id: str) -> list[Row]:
        """Those that have claimed a port as the target of its migration."""
        uuids = (
            uuid for row in self.moving_ports.get(port_id) for uuid in row["additional_chassis"]
        )
        return list(filter(None, map(self.replica.tables[CHASSIS].get, uuids)))

    def host_with_port(self, port_id: str) -> str | None:
        return self._host(self._bindings.get(port_id))

    def host_with_port_up(self, port_id: str) -> str | None:
        return self._host(row for row in self._bindings.get(port_id) if row["up"])

    def host_of_gateway(self, port_id: str) -> str | None:
        """The second is the binding of a router that is pinned."""
        router_port = names.ROUTER_PORT_PREFIX + port_id
        return self._host(
            self._bindings.get(REDIRECT_PREFIX + router_port) or self._bindings.get(router_port)
        )

    def _host(self, bindings: Iterable[Row]) -> str | None:
        for binding in bindings:
            if chassis := self.replica.tables[CHASSIS].get(binding["chassis"]):
                return str(chassis["hostname"])
        return None

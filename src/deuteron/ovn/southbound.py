"""The server's SB replica: the chassis, and which of them has each port up. No I/O."""

from deuteron.ovsdb.replica import Replica

GLOBAL = "SB_Global"
CHASSIS = "Chassis"
CHASSIS_PRIVATE = "Chassis_Private"
PORT_BINDING = "Port_Binding"


class Southbound:
    def __init__(self) -> None:
        self.replica = Replica(
            {
                GLOBAL: ("nb_cfg",),
                CHASSIS: ("name", "hostname", "other_config"),
                CHASSIS_PRIVATE: ("name", "chassis", "nb_cfg", "nb_cfg_timestamp", "external_ids"),
                PORT_BINDING: ("logical_port", "chassis", "up"),
            }
        )
        self.chassis_by_host = self.replica.index(CHASSIS, lambda row: [row["hostname"]])
        self.chassis_by_name = self.replica.index(CHASSIS, lambda row: [row["name"]])
        self.private_by_name = self.replica.index(CHASSIS_PRIVATE, lambda row: [row["name"]])
        self._bindings = self.replica.index(PORT_BINDING, lambda row: [row["logical_port"]])

    def host_with_port_up(self, port_id: str) -> str | None:
        for binding in self._bindings.get(port_id):
            chassis = self.replica.tables[CHASSIS].get(binding["chassis"])
            if chassis and binding["up"]:
                return str(chassis["hostname"])
        return None

"""Chassis that exist only in SB, for tests that send no packets."""

import time
import uuid
from ipaddress import ip_network

from deuteron.core.ovsdb.operations import map_edits
from harness.northbound import transact

_ADDRESSES = ip_network("198.18.0.0/15").hosts()


class FakeChassis:
    def __init__(
        self,
        ovn,
        remote,
        host=None,
        physnets=(),
        bridge=None,
        gateway=False,
        zones=(),
        name=None,
        **more,
    ):
        self._ovn, self._remote = ovn, remote
        self.host = host or f"fake-{uuid.uuid4().hex[:8]}"
        self.name, self.uuid = name or f"chassis-{uuid.uuid4().hex[:8]}", str(uuid.uuid4())
        config = _config(physnets, gateway, zones, **more)
        ip = str(next(_ADDRESSES))
        encap = {"type": "geneve", "ip": ip, "chassis_name": self.name}
        chassis = {"name": self.name, "hostname": self.host, "other_config": config}
        private = {
            "name": self.name,
            "chassis": ["uuid", self.uuid],
            # Ahead of any ping, so that it stays alive.
            "nb_cfg": 10**6,
            "nb_cfg_timestamp": int(time.time() * 1000),
            "external_ids": ["map", [["neutron:ovn-bridge", bridge]] if bridge else []],
        }
        self._transact(
            {"op": "insert", "table": "Encap", "uuid-name": "encap", "row": encap},
            {
                "op": "insert",
                "table": "Chassis",
                "uuid": self.uuid,
                "row": {**chassis, "encaps": ["named-uuid", "encap"]},
            },
            {"op": "insert", "table": "Chassis_Private", "row": private},
        )

    def claim(self, *port_ids):
        """As ovn-controller does when the port is plugged."""
        self._set_bindings(port_ids, {"chassis": ["uuid", self.uuid], "up": True})

    def claim_too(self, port_id):
        """As the target of a live migration does."""
        self._set_bindings([port_id], {"additional_chassis": ["uuid", self.uuid]})

    def take_over(self, port_id):
        row = {"chassis": ["uuid", self.uuid], "additional_chassis": ["set", []], "up": True}
        self._set_bindings([port_id], row)

    def answer(self, nb_cfg):
        self._update("Chassis_Private", nb_cfg=nb_cfg)

    def note(self, notes):
        """As an agent does."""
        mutations = map_edits("external_ids", notes)
        where = [["name", "==", self.name]]
        self._transact(
            {"op": "mutate", "table": "Chassis_Private", "where": where, "mutations": mutations}
        )

    def release(self, *port_ids):
        self._set_bindings(port_ids, {"chassis": ["set", []], "up": False})

    def rename(self, host):
        self.host = host
        self._update("Chassis", hostname=host)

    def reconfigure(self, physnets=(), gateway=True, zones=()):
        self._update("Chassis", other_config=_config(physnets, gateway, zones))

    def remove(self):
        where = [["name", "==", self.name]]
        self._transact(
            *({"op": "delete", "table": t, "where": where} for t in ("Chassis", "Chassis_Private"))
        )

    def fall_silent(self):
        self._update("Chassis_Private", nb_cfg=-5, nb_cfg_timestamp=0)

    def _update(self, table, **row):
        where = [["name", "==", self.name]]
        self._transact({"op": "update", "table": table, "where": where, "row": row})

    def _set_bindings(self, port_ids, row):
        exists = {"op": "wait", "timeout": 20000, "columns": [], "until": "!=", "rows": []}
        targets = [
            {"table": "Port_Binding", "where": [["logical_port", "==", port_id]]}
            for port_id in port_ids
        ]
        self._transact(
            *({**exists, **target} for target in targets),
            *({"op": "update", "row": row, **target} for target in targets),
        )

    def _transact(self, *operations):
        transact(self._ovn, self._remote, "OVN_Southbound", *operations)


def _config(physnets, gateway, zones, options=(), has_dpdk=False):
    options = [*options, *["enable-chassis-as-gw"] * gateway]
    options += [f"availability-zones={':'.join(zones)}"] * bool(zones)
    config = {
        "datapath-type": "netdev" if has_dpdk else "system",
        "iface-types": "dpdkvhostuser,geneve" if has_dpdk else "geneve",
        "ovn-bridge-mappings": ",".join(f"{physnet}:br-{physnet}" for physnet in physnets),
        "ovn-cms-options": ",".join(options),
    }
    return ["map", list(config.items())]

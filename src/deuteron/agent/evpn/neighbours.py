"""Tells the other hosts the MACs of a VNI's remote routers, which FRR leaves only on this one.

A guest's own host routes its packets. It would ask for the next hop by ARP, and nobody answers that
in a layer 3 VNI.
"""

import json
import time
from collections.abc import Mapping

from deuteron.agent.evpn import commands
from deuteron.core.ovsdb import operations as ops
from deuteron.core.ovsdb.client import Client

_TABLE = "MAC_Binding"


async def learnt() -> dict[str, dict[str, str]]:
    """By device and address, the MACs that FRR has set."""
    found: dict[str, dict[str, str]] = {}
    for entry in json.loads(await commands.run("ip", "-json", "neigh", "show", "nud", "noarp")):
        if "extern_learn" in entry and "lladdr" in entry:
            found.setdefault(entry["dev"], {})[entry["dst"]] = entry["lladdr"]
    return found


async def publish(south: Client, port: str, datapath: str, macs: Mapping[str, str]) -> None:
    """One that has gone stays, since no route leads to it. OVN removes it with the port."""
    on_port = ("logical_port", "==", port)
    known = {row["ip"]: row["mac"] for row in await south.select(_TABLE, [on_port], ("ip", "mac"))}
    operations: list[ops.Operation] = []
    for address, mac in macs.items():
        if known.get(address) != mac:
            row = {"logical_port": port, "datapath": ["uuid", datapath], "ip": address, "mac": mac}
            operations += [
                {"op": "delete", "table": _TABLE, "where": [on_port, ("ip", "==", address)]},
                {
                    "op": "insert",
                    "table": _TABLE,
                    "row": {**row, "timestamp": int(time.time() * 1000)},
                },
            ]
    if operations:
        await south.transact(operations)

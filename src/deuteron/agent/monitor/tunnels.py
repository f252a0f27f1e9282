"""What Open vSwitch knows about the tunnels to other hosts: their BFD sessions and their links."""

from deuteron.agent_protocol.monitor import Tunnel, TunnelState
from deuteron.core.ovsdb.client import Client
from deuteron.core.ovsdb.replica import Row


class Tunnels:
    """It asks when needed, because a replica of these columns would change all the time."""

    def __init__(self, switch: Client) -> None:
        self._switch = switch

    async def by_chassis(self) -> dict[str, Tunnel]:
        select = self._switch.select
        columns = "_uuid", "name", "type", "status", "link_state", "bfd_status"
        interfaces = {row["_uuid"]: row for row in await self._select("Interface", columns)}
        ports = await self._select("Port", ("_uuid", "interfaces", "external_ids"))
        members = {
            port["_uuid"]: [*filter(None, map(interfaces.get, port["interfaces"]))]
            for port in ports
        }
        # In user space a tunnel leaves by a bridge, which is up whatever its cables do.
        cut = {
            bridge["name"]
            for bridge in await select("Bridge", [], ("name", "ports"))
            if _has_no_link([row for uuid in bridge["ports"] for row in members.get(uuid, ())])
        }
        return {
            peer.partition("@")[0]: _state(row, cut)
            for port in ports
            if (peer := port["external_ids"].get("ovn-chassis-id"))
            for row in members[port["_uuid"]]
        }

    async def _select(self, table: str, columns: tuple[str, ...]) -> list[Row]:
        return await self._switch.select(table, [], columns)


def _has_no_link(interfaces: list[Row]) -> bool:
    cables = [row for row in interfaces if row["type"] in ("", "system", "dpdk")]
    return bool(cables) and all(row["link_state"] == "down" for row in cables)


def _state(tunnel: Row, bridges_without_link: set[str]) -> Tunnel:
    status, bfd = tunnel["status"], tunnel["bfd_status"]
    if bfd.get("state") == "up":
        return Tunnel(TunnelState.UP)
    device = status.get("tunnel_egress_iface")
    if status.get("tunnel_egress_iface_carrier") == "down" or device in bridges_without_link:
        return Tunnel(TunnelState.DOWN, f"{device} has no link")
    # A session also ends when OVN no longer needs it, and then the other end says so.
    if bfd.get("state") == "down" and "Expired" in bfd.get("diagnostic", ""):
        return Tunnel(TunnelState.DOWN, "BFD gets no answer")
    return Tunnel(TunnelState.UNTESTED)

"""Each port of a private VLAN has a type, and a community port a community."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from deuteron.core import names
from deuteron.core.db.rows import RowColumn
from deuteron.core.errors import BadRequest
from deuteron.core.resources import records
from deuteron.core.resources.context import Context
from deuteron.core.resources.lifecycle import Lifecycle, RowChange
from deuteron.features.networks.tables import NETWORK, Network
from deuteron.features.ports import related
from deuteron.features.ports.extension_points import PortHooks
from deuteron.features.ports.tables import PORT, Port

_CONCERNS: Sequence[RowColumn[Port, Any]] = (
    Port.pvlan_type,
    Port.pvlan_community,
    Port.port_security_enabled,
)


def _follow_network(ctx: Context, change: RowChange[Network]) -> None:
    network = change.after
    if network.pvlan and not network.port_security_enabled:
        raise BadRequest(
            "PVLANNetworkPortSecurityDisabled",
            f"Port security is disabled on network {network.id}, cannot enable PVLAN.",
        )
    if change.before and change.alters(Network.pvlan):
        for listed in ctx.tx.select(Port.network_id, [network.id]):
            port = records.lock(ctx.elevated(), PORT, listed.id)
            records.change(ctx, PORT, port, _with_role(network, RowChange(port, port)))


def _prepare_port(ctx: Context, change: RowChange[Port]) -> Port:
    if change.before is None or change.asks_for(*_CONCERNS):
        return _with_role(related.network_of(ctx, change.after), change)
    if change.after.pvlan_type and change.asks_for(Port.device_owner):
        _require_secured(change.after)
    return change.after


def _with_role(network: Network, change: RowChange[Port]) -> Port:
    port = change.after
    community = port.pvlan_community if change.asks_for(Port.pvlan_community) else None
    if not network.pvlan:
        if community or (port.pvlan_type and change.asks_for(Port.pvlan_type)):
            raise BadRequest(
                "PVLANNotEnabledOnNetwork", f"PVLAN is not enabled on network {network.id}."
            )
        return replace(port, pvlan_type=None, pvlan_community=None) if port.pvlan_type else port
    _require_secured(port)
    if port.pvlan_type != "community" and community:
        raise BadRequest(
            "PVLANCannotSetCommunityName",
            'PVLAN community name cannot be set if port type is not "community" for this port: '
            f"{port.id}.",
        )
    former = change.before.pvlan_community if change.before else None
    if port.pvlan_type == "community" and not (community := community or former):
        raise BadRequest(
            "PVLANCommunityNameRequired",
            f'Community name is required for ports with PVLAN type "community": {port.id}.',
        )
    return replace(port, pvlan_type=port.pvlan_type or "promiscuous", pvlan_community=community)


def _require_secured(port: Port) -> None:
    if not (port.port_security_enabled or names.is_trusted(port.device_owner)):
        raise BadRequest(
            "PVLANPortSecurityDisabled",
            f"Port security is disabled for port {port.id}, cannot set PVLAN.",
        )


HOOKS = (
    Lifecycle(NETWORK, after_write=_follow_network),
    Lifecycle(PORT, prepare=_prepare_port),
    PortHooks(network_wide_columns=_CONCERNS),
)

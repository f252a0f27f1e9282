"""Stores what each switch should have. A message in the outbox only says where to look."""

from collections.abc import Iterable, Mapping
from dataclasses import replace

import msgspec
import sqlalchemy as sa

from deuteron.core import outbox
from deuteron.core.db.transaction import Tx
from deuteron.core.resources import records
from deuteron.core.resources.context import Context
from deuteron.features.bare_metal import machine_binding, wiring
from deuteron.features.bare_metal.options import Switch, Switches
from deuteron.features.bare_metal.tables import LinkConfig, SwitchLink
from deuteron.features.ids import PortId
from deuteron.features.networks.tables import Segment
from deuteron.features.ports import binding, status
from deuteron.features.ports.tables import PORT, Port

RECIPIENT = "switches"

_NAMED = sa.select(SwitchLink.table).where(
    SwitchLink.switch == sa.bindparam("on"), SwitchLink.name == sa.bindparam("link")
)
_PHYSNETS_WITH_VLAN = sa.select(Segment.physical_network).where(
    Segment.network_type == "vlan", Segment.segmentation_id == sa.bindparam("vlan")
)


class LinkChange(msgspec.Struct, tag="link"):
    switch: str
    name: str


class VlanChange(msgspec.Struct, tag="vlan"):
    switch: str
    vlan: int
    network_id: str
    is_present: bool


class StatusCheck(msgspec.Struct, tag="status"):
    port_id: PortId


Message = LinkChange | VlanChange | StatusCheck


def wanted_by(ctx: Context, port: Port) -> dict[tuple[str, str], LinkConfig]:
    return wiring.of_port(ctx, port).links if machine_binding.is_on_switches(port) else {}


def as_stored(config: LinkConfig | None) -> object:
    return msgspec.json.decode(msgspec.json.encode(config))


def lock(ctx: Context, switch: str, name: str) -> SwitchLink | None:
    ctx.tx.lock_named(f"link {switch} {name}")
    return next(iter(ctx.tx.rows(SwitchLink, _NAMED, on=switch, link=name)), None)


def assign(
    ctx: Context, port: Port, wanted: Mapping[tuple[str, str], LinkConfig], *, is_new_binding: bool
) -> None:
    """A link goes to the port that was bound last, since Ironic may have left an older one."""
    held = {(link.switch, link.name) for link in ctx.tx.select(SwitchLink.port_id, [port.id])}
    for switch, name in sorted({*held, *wanted} if is_new_binding else held):
        link, config = lock(ctx, switch, name), wanted.get((switch, name))
        if link is None:
            ctx.tx.insert(link := SwitchLink(switch=switch, name=name))
        if link.port_id not in (None, port.id):
            if not (config and is_new_binding):
                continue
            check_status_later(ctx, PortId(str(link.port_id)))
        ctx.tx.update(
            link,
            replace(
                link,
                port_id=port.id if config else None,
                wanted=as_stored(config),
                # A new binding sets the link up afresh, whatever has happened to the switch.
                confirmed=None if is_new_binding else link.confirmed,
            ),
        )
        post_change(ctx, link)


def post_change(ctx: Context, link: SwitchLink) -> None:
    _post(ctx, f"{link.switch} {link.name}", LinkChange(link.switch, link.name))


def lock_vlans(ctx: Context, network_ids: Iterable[str]) -> None:
    """A machine must not join a VLAN just as that is given up."""
    for network_id in sorted(set(network_ids)):
        ctx.tx.lock_named(f"VLANs of {network_id}")


def is_vlan_in_use(tx: Tx, switch: Switch, vlan: int) -> bool:
    return any(map(switch.carries, tx.values(_PHYSNETS_WITH_VLAN, vlan=vlan)))


def note_vlan(ctx: Context, segment: Segment, *, is_present: bool) -> None:
    if segment.network_type == "vlan" and (vlan := segment.segmentation_id):
        for switch in ctx.options(Switches).by_name.values():
            if switch.carries(segment.physical_network):
                _post(
                    ctx,
                    f"{switch.name} VLAN {vlan}",
                    VlanChange(switch.name, vlan, segment.network_id, is_present),
                )


def check_status_later(ctx: Context, port_id: PortId) -> None:
    _post(ctx, port_id, StatusCheck(port_id))


def check_status(ctx: Context, port_id: PortId) -> None:
    """A port is up once each of its switches has had it. It stays so while its subports change."""
    for port in records.lock_at_once(ctx, PORT, [port_id]).values():
        if port.vif_type == binding.BARE_METAL:
            held = ctx.tx.select(SwitchLink.port_id, [port.id])
            is_up = has_all_links(ctx, port) and all(link.confirmed for link in held)
            if is_up != (port.status == status.ACTIVE):
                status.record_by_agent(ctx, port, is_up=is_up)


def has_all_links(ctx: Context, port: Port) -> bool:
    held = {(link.switch, link.name) for link in ctx.tx.select(SwitchLink.port_id, [port.id])}
    try:
        return held == wanted_by(ctx, port).keys()
    except wiring.CannotWire:
        return False


def _post(ctx: Context, subject: str, message: Message) -> None:
    outbox.post(ctx.tx, RECIPIENT, subject, msgspec.to_builtins(message))

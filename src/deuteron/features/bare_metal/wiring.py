"""Works out which ports of which switches a machine's port needs, and how each must be set up."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import msgspec

from deuteron.core.resources.context import Context
from deuteron.features.bare_metal.options import Switch, Switches
from deuteron.features.bare_metal.tables import LinkConfig
from deuteron.features.ids import NetworkId
from deuteron.features.networks import segments
from deuteron.features.networks.tables import Segment
from deuteron.features.ports import related
from deuteron.features.ports.tables import Port

# A switch takes this name on its command line. Some vendors put a space before the number.
_PORT_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9_./:-]{0,39}( [0-9][0-9/.:]{0,19})?")
_LACP = ("4", "802.3ad")
# Where a switch keeps the frames of a flat network.
_UNTAGGED = 1
_MOST_LINKS = 32


class Link(msgspec.Struct):
    port_id: str | None = None
    switch_id: str | None = None
    switch_info: str | None = None


class _Bond(msgspec.Struct):
    bond_mode: str | int | None = None


class Cabling(msgspec.Struct):
    """What Ironic says in `binding:profile`."""

    local_link_information: list[Link] | None = None
    local_group_information: _Bond | None = None


class Wiring(NamedTuple):
    segment: Segment
    # By the switch's name and its port's.
    links: dict[tuple[str, str], LinkConfig]


class CannotWire(Exception):
    """The message says why."""


def cabling(port: Port) -> Cabling:
    try:
        found = msgspec.convert(port.profile, Cabling)
    except msgspec.ValidationError as error:
        raise CannotWire(str(error)) from None
    if len(links := found.local_link_information or []) > _MOST_LINKS:
        raise CannotWire(f"a port has at most {_MOST_LINKS} links")
    for link in links:
        if link.port_id and not _PORT_NAME.fullmatch(link.port_id):
            raise CannotWire(f"{link.port_id!r} is no name of a switch's port")
    return found


def of_port(ctx: Context, port: Port) -> Wiring:
    cables = cabling(port)
    ends = [_end(ctx, link) for link in cables.local_link_information or ()]
    if not ends:
        raise CannotWire("its binding:profile has no local_link_information")
    switches = [switch for switch, _ in ends]
    segment = _carried(related.possible_segments(ctx, port), switches)
    networks = {segment.segmentation_id or _UNTAGGED: port.network_id}
    tagged = _subport_vlans(ctx, port, segment) if port.trunk_id else None
    for switch in switches:
        for vlan in (*networks, *(tagged or ())):
            if not switch.allows("vlans", vlan):
                raise CannotWire(f"switch {switch.name} does not allow VLAN {vlan}")
    bond = cables.local_group_information
    config = LinkConfig(
        vlan=segment.segmentation_id or _UNTAGGED,
        is_bond=bool(bond and str(bond.bond_mode) in _LACP),
        mtu=related.network_of(ctx, port).mtu,
        tagged=None if tagged is None else tuple(sorted(tagged)),
        networks=tuple(
            sorted({**(networks if segment.segmentation_id else {}), **(tagged or {})}.items())
        ),
    )
    return Wiring(segment, {(switch.name, name): config for switch, name in ends})


def names_a_switch(ctx: Context, port: Port) -> bool:
    try:
        return any(_switch_of(ctx, link) for link in cabling(port).local_link_information or ())
    except CannotWire:
        return False


def _switch_of(ctx: Context, link: Link) -> Switch | None:
    return ctx.options(Switches).find(link.switch_id or "", link.switch_info or "")


def _end(ctx: Context, link: Link) -> tuple[Switch, str]:
    if (switch := _switch_of(ctx, link)) is None:
        raise CannotWire(
            f"no [genericswitch:*] section is for switch {link.switch_info or link.switch_id!r}"
        )
    if not (link.port_id and switch.allows("ports", link.port_id)):
        raise CannotWire(f"switch {switch.name} does not allow its port {link.port_id!r}")
    return switch, link.port_id


def _carried(possible: Sequence[Segment], switches: Sequence[Switch]) -> Segment:
    for segment in possible:
        if segment.network_type in ("flat", "vlan") and all(
            s.carries(segment.physical_network) for s in switches
        ):
            return segment
    raise CannotWire("its network has no flat or VLAN segment on a physical network of the switch")


def _subport_vlans(ctx: Context, parent: Port, native: Segment) -> dict[int, NetworkId]:
    """A switch translates no tags. Any other tag would lead into somebody else's network."""
    found = {}
    for subport in ctx.tx.select(Port.trunk_id, [parent.trunk_id]):
        if (tag := subport.trunk_tag) is not None:
            own = (
                (s.network_type, s.physical_network, s.segmentation_id)
                for s in segments.of_network(ctx, subport.network_id)
            )
            if ("vlan", native.physical_network, tag) not in own or tag == native.segmentation_id:
                raise CannotWire(
                    f"the tag of subport {subport.id} must be its network's VLAN on physical "
                    f"network {native.physical_network}, and not the parent's"
                )
            found[tag] = subport.network_id
    return found

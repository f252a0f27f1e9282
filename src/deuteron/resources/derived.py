"""Finds and repairs SQL state that follows from other SQL state.

Requests keep it up to date. But a user can delete or edit a metadata port, a subnet can be full
when it needs an address, and an option or a release can change what follows.
"""

from typing import NamedTuple

from deuteron.model.keys import Key, KeyKind
from deuteron.resources.floating import attachments
from deuteron.resources.kinds import NETWORK, PORT
from deuteron.resources.machinery import records
from deuteron.resources.machinery.context import Context
from deuteron.resources.ports import metadata_port


class Gap(NamedTuple):
    key: Key
    reason: str


def gaps(ctx: Context, id_prefix: str = "") -> list[Gap]:
    found = [
        *(
            Gap(Key(KeyKind.NETWORK, id_), "it has no metadata port")
            for id_ in metadata_port.networks_without(ctx)
        ),
        *(
            Gap(Key(KeyKind.SUBNET, subnet.id), "the metadata port needs a free address in it")
            for subnet in metadata_port.subnets_without(ctx)
        ),
        *(
            Gap(Key(KeyKind.FLOATING_IP, floating_ip.id), "it has not noted that its port is up")
            for floating_ip in attachments.unaware_of_ports(ctx)
        ),
    ]
    return sorted(gap for gap in found if gap.key.id.startswith(id_prefix))


def repair(ctx: Context, id_prefix: str = "") -> None:
    """Only a subnet without a free address keeps its gap."""
    subnets = (s for s in metadata_port.subnets_without(ctx) if s.id.startswith(id_prefix))
    network_ids = {id_ for id_ in metadata_port.networks_without(ctx) if id_.startswith(id_prefix)}
    network_ids |= {subnet.network_id for subnet in subnets}
    for network in records.lock_at_once(ctx, NETWORK, network_ids).values():
        metadata_port.follow(ctx, network)
    port_ids = {f.port_id for f in attachments.unaware_of_ports(ctx) if f.id.startswith(id_prefix)}
    attachments.note_ports_up(ctx, records.lock_at_once(ctx, PORT, port_ids))

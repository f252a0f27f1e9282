"""Each port of a private VLAN has a type, and a community port a community."""

import re

from deuteron.config.features import Feature
from deuteron.model import names
from deuteron.model.errors import BadRequest
from deuteron.resources.kinds import PORT
from deuteron.resources.machinery import records
from deuteron.resources.machinery import values as v
from deuteron.resources.machinery.context import Context, Json
from deuteron.resources.machinery.declaration import ALWAYS, Field
from deuteron.store import tables as t
from deuteron.store.transaction import Record


def _community(name: str) -> str:
    # It becomes part of a name in OVN's matches.
    if not re.fullmatch(r"[a-zA-Z_.][a-zA-Z_.0-9]{0,231}", name):
        raise v.Invalid(f"'{name}' is not a valid input")
    return name


FIELDS = (
    Field(
        "pvlan_type",
        v.optional(v.one_of("isolated", "promiscuous", "community")),
        ALWAYS,
        feature=Feature.PVLAN,
    ),
    Field(
        "pvlan_community", v.optional(v.refined(v.TEXT, _community)), ALWAYS, feature=Feature.PVLAN
    ),
)
CONCERNS = {"pvlan_type", "pvlan_community", "port_security_enabled"}


def check_network(network: Record) -> None:
    if network.pvlan and not network.port_security_enabled:
        raise BadRequest(
            "PVLANNetworkPortSecurityDisabled",
            f"Port security is disabled on network {network.id}, cannot enable PVLAN.",
        )


def check_secured(port: Json) -> None:
    if not (port["port_security_enabled"] or names.is_trusted(port["device_owner"])):
        raise BadRequest(
            "PVLANPortSecurityDisabled",
            f"Port security is disabled for port {port['id']}, cannot set PVLAN.",
        )


def columns(network: Record, port: Json, values: Json) -> Json:
    """`port` is as it was, and `values` are the request's."""
    type_ = values.get("pvlan_type", port.get("pvlan_type"))
    community = values.get("pvlan_community")
    if not network.pvlan:
        if values.get("pvlan_type") or community:
            raise BadRequest(
                "PVLANNotEnabledOnNetwork", f"PVLAN is not enabled on network {network.id}."
            )
        return {"pvlan_type": None, "pvlan_community": None}
    check_secured({**port, **values})
    if type_ != "community" and community:
        raise BadRequest(
            "PVLANCannotSetCommunityName",
            'PVLAN community name cannot be set if port type is not "community" for this port: '
            f"{port['id']}.",
        )
    if type_ == "community" and not (community := community or port.get("pvlan_community")):
        raise BadRequest(
            "PVLANCommunityNameRequired",
            f'Community name is required for ports with PVLAN type "community": {port["id"]}.',
        )
    return {"pvlan_type": type_ or "promiscuous", "pvlan_community": community}


def follow_network(ctx: Context, network: Record) -> None:
    for listed in ctx.tx.select(t.ports.c.network_id, [network.id]):
        port = records.lock(ctx, PORT, listed.id)
        records.change(ctx, PORT, port, columns(network, port._asdict(), {}))

"""Which NB rows are this feature's. Neutron's carry no ids, so their names tell."""

import re
from collections.abc import Callable
from typing import Any

from deuteron.agent_protocol.ovn_bgp import MAIN
from deuteron.core.keys import KeyKind, RowId
from deuteron.core.ovn import tables as nb_tables
from deuteron.core.ovn.ownership import Owned, words
from deuteron.core.ovsdb.replica import Row
from deuteron.features.ovn_bgp import ovn
from deuteron.features.ovn_bgp.tables import (
    BGP_LINK_KEY,
    BGP_NETWORK_KEY,
    BGP_ROUTE_KEY,
    BGP_ROUTER_KEY,
)
from deuteron.features.routers import chassis_groups
from deuteron.features.routers.ovn import ROUTER_PORT, STATIC_ROUTE

_KINDS = (BGP_ROUTER_KEY, BGP_LINK_KEY, BGP_NETWORK_KEY, BGP_ROUTE_KEY)
_ID = r"(?P<id>[\w.:-]{1,110})"
_UUID = "[0-9a-f-]{36}"
_NETWORK = f"neutron-(?P<id>{_UUID})"
_INTERCONNECT = f"bgp-ls-interconnect-{_NETWORK}"
_FROM_MAIN = f"bgp-lrp-{ovn.MAIN_ROUTER}-to-"
_LINK_PORT = rf"bgp-lrp-bgp-lr-[\w.:-]+?-to-bgp-ls-{_ID}"


def _by(column: str, table: str, *forms: tuple[str, KeyKind, str]) -> Callable[[Row], RowId | None]:
    """The first form that fits counts: a pattern with the key's id, its kind, and the part."""
    compiled = [(re.compile(pattern, re.ASCII), kind, part) for pattern, kind, part in forms]

    def identify(row: Row) -> RowId | None:
        # Nearly all rows that come here are other features'.
        if row[column].startswith(("bgp-", 'inport=="bgp-')):
            for pattern, kind, part in compiled:
                if found := pattern.fullmatch(row[column]):
                    return RowId(table, kind.key(found["id"]), part.format(**found.groupdict()))
        return None

    return identify


def _identify_route(row: Row) -> RowId | None:
    port = row["output_port"] or ""
    if port == ovn.DEAD_END:
        return RowId(STATIC_ROUTE, BGP_ROUTER_KEY.key(MAIN), row["ip_prefix"])
    is_leak = port.startswith(f"{_FROM_MAIN}bgp-ls-interconnect-") and len(row["ip_prefix"]) < 50
    return BGP_ROUTE_KEY.anchor(row["ip_prefix"]) if is_leak else None


def _ours(table: str, **shares: Any) -> Owned:
    """On a project's router, an operator's own options for dynamic routing stay."""
    return Owned(table, only_for=_KINDS, **shares)


OWNERSHIP = (
    _ours(
        nb_tables.ROUTER,
        identify=_by("name", nb_tables.ROUTER, (f"bgp-lr-{_ID}", BGP_ROUTER_KEY, "")),
        maps={
            "options": words(
                "dynamic-routing dynamic-routing-redistribute dynamic-routing-vrf-id "
                "dynamic-routing-redistribute-local-only"
            )
        },
        containers={"policies": ovn.POLICY},
    ),
    _ours(
        ROUTER_PORT,
        identify=_by(
            "name",
            ROUTER_PORT,
            (f"bgp-lr-(?P<id>{MAIN})-dead-lrp", BGP_ROUTER_KEY, "dead end"),
            (_FROM_MAIN + _NETWORK, BGP_NETWORK_KEY, ""),
            (_FROM_MAIN + _INTERCONNECT, BGP_NETWORK_KEY, "to switch"),
            (f"{_FROM_MAIN}bgp-lr-{_ID}", BGP_ROUTER_KEY, "from main"),
            (f"bgp-lrp-bgp-lr-{_ID}-to-{ovn.MAIN_ROUTER}", BGP_ROUTER_KEY, "to main"),
            (_LINK_PORT, BGP_LINK_KEY, "to switch"),
        ),
        columns=["peer"],
        maps={
            "external_ids": [ovn.BRIDGE_LABEL, ovn.CHASSIS_LABEL],
            "options": words(
                "dynamic-routing-maintain-vrf dynamic-routing-no-learning "
                "dynamic-routing-port-name dynamic-routing-redistribute "
                "dynamic-routing-redistribute-local-only"
            ),
        },
    ),
    _ours(
        nb_tables.SWITCH,
        identify=_by(
            "name",
            nb_tables.SWITCH,
            (_INTERCONNECT, BGP_NETWORK_KEY, "interconnect"),
            (f"bgp-ls-{_ID}", BGP_LINK_KEY, ""),
        ),
    ),
    _ours(
        nb_tables.SWITCH_PORT,
        identify=_by(
            "name",
            nb_tables.SWITCH_PORT,
            (f"bgp-lsp-{_NETWORK}-to-{ovn.MAIN_ROUTER}", BGP_NETWORK_KEY, "on network"),
            (f"bgp-lsp-{_INTERCONNECT}-to-{ovn.MAIN_ROUTER}", BGP_NETWORK_KEY, "to router"),
            (f"bgp-lsp-{_INTERCONNECT}-localnet", BGP_NETWORK_KEY, "localnet"),
            (rf"bgp-lsp-bgp-ls-{_ID}-to-bgp-lr-[\w.:-]+", BGP_LINK_KEY, "to router"),
            (f"bgp-lsp-bgp-ls-{_ID}-localnet", BGP_LINK_KEY, "localnet"),
        ),
        maps={"options": ["arp_proxy"]},
    ),
    _ours(STATIC_ROUTE, identify=_identify_route, columns=["policy"]),
    _ours(
        ovn.POLICY,
        identify=_by(
            "match",
            ovn.POLICY,
            (f'inport=="{_LINK_PORT}"', BGP_LINK_KEY, "inwards"),
            (
                f'inport=="{_FROM_MAIN}bgp-ls-interconnect-neutron-(?P<network>{_UUID})" && '
                rf'is_chassis_resident\("cr-{_FROM_MAIN}bgp-lr-{_ID}"\)',
                BGP_ROUTER_KEY,
                "outwards {network}",
            ),
        ),
        columns=words("priority match action nexthops output_port"),
        optional=["output_port"],
    ),
    _ours(
        chassis_groups.GROUP,
        identify=_by(
            "name",
            chassis_groups.GROUP,
            (ovn.GROUP_PREFIX + _ID, BGP_ROUTER_KEY, "chassis"),
            (ovn.LEAK_GROUP_PREFIX + _ID, BGP_NETWORK_KEY, "chassis"),
        ),
    ),
)

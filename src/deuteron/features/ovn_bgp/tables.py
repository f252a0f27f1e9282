from deuteron.core.db.rows import NAME, WORD, Column, TableRow, column
from deuteron.core.keys import KeyKind
from deuteron.core.ovn import tables as nb_tables


class BgpRouter(TableRow, table="ovn_bgp_routers"):
    """One for each chassis that SB has shown, and the main one once OVN is known to support it."""

    chassis: Column[str] = column(NAME, primary_key=True)


class BgpLink(TableRow, table="ovn_bgp_links"):
    """A chassis' bridge to a BGP peer, as its agent last reported it."""

    # Both names in one. That of its switch has only this, and cannot be split again.
    name: Column[str] = column(NAME, primary_key=True)
    chassis: Column[str] = column(NAME, index=True)
    bridge: Column[str] = column(WORD)


def _kind(name: str, anchor_table: str) -> KeyKind:
    return KeyKind(name, anchor_table, has_own_uuids=False, since_version=2)


BGP_ROUTER_KEY = _kind("bgp_router", nb_tables.ROUTER)
BGP_LINK_KEY = _kind("bgp_link", nb_tables.SWITCH)
# The main router's ports for the provider network, or for a network with a leaked subnet.
BGP_NETWORK_KEY = _kind("bgp_network", "Logical_Router_Port")
# Its id is a leaked subnet's CIDR.
BGP_ROUTE_KEY = _kind("bgp_route", "Logical_Router_Static_Route")

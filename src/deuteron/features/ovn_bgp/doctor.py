from deuteron.core.diagnostics.extension_points import Check
from deuteron.core.findings import Finding, broken, ok, warning
from deuteron.core.resources.context import Context
from deuteron.core.text import listed
from deuteron.features.ovn_bgp import topology
from deuteron.features.ovn_bgp.options import OVN_BGP_PLUGIN
from deuteron.features.ovn_bgp.ovn import DYNAMIC_ROUTING
from deuteron.features.subnets.tables import Subnet

NO_PEER_ADVICE = (
    "Run the agent's ovn-bgp service there, and name the bridges in Open vSwitch's "
    "external_ids:neutron-bgp-peer-bridges."
)


def _check(ctx: Context) -> Finding:
    if ctx.nb_schema and not DYNAMIC_ROUTING.is_in(ctx.nb_schema):
        return broken(
            "ovn_too_old",
            f"this cloud's OVN is too old for {DYNAMIC_ROUTING.name}",
            "Upgrade to OVN 26.03, or take ovn-bgp out of [DEFAULT] service_plugins.",
        )
    bridges, providers = topology.stored(ctx.tx), topology.providers(ctx.tx)
    hosts, leaked = ctx.hosts.all(), topology.leaked(ctx.tx)
    if odd := [host.name for host in hosts if not topology.is_usable(host.chassis)]:
        advice = "Use up to 90 letters, digits and `_.:-` as its system-id, and not `main`."
        return broken("bad_chassis_name", f"no router can be named for {listed(odd, 3)}", advice)
    if len(providers) != 1:
        text = f"there are {len(providers)} flat networks, and a host can route only one"
        return warning("no_single_provider", text, "Have exactly one flat provider network.")
    wired = [host for host in hosts if not host.physnets.isdisjoint(providers.values())]
    if alone := [host.name for host in wired if not bridges.get(host.chassis)]:
        return broken("no_bgp_peer", f"no bridge to a peer on {listed(alone, 3)}", NO_PEER_ADVICE)
    routes = topology.routes(ctx.tx, leaked)
    if stranded := [subnet.cidr for subnet in leaked if subnet.cidr not in routes]:
        advice = "Give its router a gateway on the provider network, or turn leak_routes off."
        return warning("leak_without_gateway", f"no route to {listed(stranded, 3)}", advice)
    siblings = ctx.tx.select(Subnet.network_id, {subnet.network_id for subnet in leaked})
    if unasked := [subnet.cidr for subnet in siblings if not subnet.leak_routes]:
        text = f"addresses in {listed(unasked, 3)} are advertised with a leaked subnet beside them"
        return warning("advertised_without_route", text, "Leak those too, or filter them in FRR.")
    return ok(f"{len(wired)} host(s) with a peer bridge, {len(leaked)} leaked subnet(s)")


CHECK = Check("ovn-bgp", _check, needs_southbound=True, plugin=OVN_BGP_PLUGIN)

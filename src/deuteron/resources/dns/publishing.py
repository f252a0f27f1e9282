"""What the external DNS service should hold. Each change to that goes into the outbox."""

from deuteron.config.features import Feature
from deuteron.resources.dns.fields import KEYWORDS
from deuteron.resources.kinds import NETWORK, PORT
from deuteron.resources.machinery import records
from deuteron.resources.machinery import values as v
from deuteron.resources.machinery.context import Context, Json
from deuteron.resources.networks import ranges
from deuteron.store import outbox
from deuteron.store import tables as t
from deuteron.store.transaction import Record

PEER = "designate"


def follow_port(ctx: Context, port: Record, *, is_renamed: bool) -> None:
    if not ctx.settings.dns_api or not (port.dns_name or is_renamed):
        return
    network = records.get(ctx.elevated(), NETWORK, port.network_id)
    subnets = ctx.tx.select(t.subnets.c.network_id, [network.id])
    opted_in = {subnet.id for subnet in subnets if subnet.dns_publish_fixed_ip}
    held = sorted(ctx.tx.select(t.port_addresses.c.port_id, [port.id]), key=t.address_order)
    addresses = [row.ip_address for row in [r for r in held if r.subnet_id in opted_in] or held]
    is_public = opted_in or _is_reachable(ctx, network)
    zone = _expanded(ctx, port, port.dns_domain or network.dns_domain) if is_public else ""
    if not is_renamed and (before := ctx.tx.select(t.published_names.c.id, [port.id])):
        # Its keywords stand for whoever named the port.
        zone = before[0].zone
    if _become(ctx, port, port.dns_name, zone, addresses):
        # OVN answers for the name in the zone where it is published.
        records.touch(ctx, PORT, port, "dns_domain")
    for floating_ip in ctx.tx.select(t.floatingips.c.port_id, [port.id] if is_renamed else []):
        follow_floating_ip(ctx, floating_ip)


def follow_floating_ip(ctx: Context, floating_ip: Record) -> None:
    """Without a name of its own, it has its port's."""
    if not ctx.settings.dns_api:
        return
    name, zone = floating_ip.dns_name, floating_ip.dns_domain
    if floating_ip.port_id and not name:
        port = records.get(ctx.elevated(), PORT, floating_ip.port_id)
        name, zone = port.dns_name, records.get(ctx.elevated(), NETWORK, port.network_id).dns_domain
    _become(
        ctx, floating_ip, name, _expanded(ctx, floating_ip, zone), [floating_ip.floating_ip_address]
    )


def withdraw(ctx: Context, owner: Record) -> None:
    if ctx.settings.dns_api:
        _become(ctx, owner, "", "", [])


def _become(ctx: Context, owner: Record, name: str, zone: str, addresses: list[str]) -> bool:
    """Returns whether that was a change."""
    # A full name is one in the cloud's own domain, which is not published.
    is_wanted = name and zone and addresses and not name.endswith(".")
    entry = {
        "id": owner.id,
        "project_id": owner.project_id,
        "zone": zone,
        "name": name,
        "addresses": addresses,
    }
    wanted = [entry] if is_wanted else []
    before = [row._asdict() for row in ctx.tx.select(t.published_names.c.id, [owner.id])]
    if wanted == before:
        return False
    ctx.tx.delete(t.published_names.c.id, [owner.id])
    ctx.tx.insert(t.published_names, *wanted)
    for is_present, entries in (False, before), (True, wanted):
        for each in entries:
            _post(ctx, {**each, "is_present": is_present})
    return True


def _post(ctx: Context, entry: Json) -> None:
    """Names and addresses pass from port to port, so the changes of each keep their order."""
    outbox.post(ctx.tx, PEER, f"{entry['name']}.{entry['zone']}"[: v.MAX_TEXT_LENGTH], entry)
    for address in entry["addresses"] if ctx.settings.designate.allow_reverse_dns_lookup else ():
        outbox.post(ctx.tx, PEER, address, {**entry, "pointer_for": address})


def _expanded(ctx: Context, owner: Record, zone: str) -> str:
    for keyword in KEYWORDS if ctx.has(Feature.DNS_KEYWORDS) else ():
        if value := owner.project_id if keyword == "project_id" else getattr(ctx.caller, keyword):
            zone = zone.replace(f"<{keyword}>", value.lower())
    return zone[: v.MAX_TEXT_LENGTH]


def _is_reachable(ctx: Context, network: Record) -> bool:
    """Only a provider's network is, and on an external one the floating IPs have the names."""
    segments = ctx.tx.select(t.segments.c.network_id, [network.id])
    if network.external or len(segments) != 1:
        return not network.external
    (segment,) = segments
    return bool(segment.network_type != "local") and not any(
        span.physical_network == (segment.physical_network or "")
        and span.minimum <= segment.segmentation_id <= span.maximum
        for span in ranges.of_type(ctx, segment.network_type)
    )

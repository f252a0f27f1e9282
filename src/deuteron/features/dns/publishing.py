"""What the external DNS service should hold. Each change to that goes into the outbox."""

from deuteron.core import outbox
from deuteron.core.db.rows import OwnedRow
from deuteron.core.json import Json
from deuteron.core.resources import records
from deuteron.core.resources import values as v
from deuteron.core.resources.context import Context
from deuteron.features.dns.api import KEYWORDS
from deuteron.features.dns.options import DOMAIN_KEYWORDS_PLUGIN
from deuteron.features.dns.tables import PUBLISHED_ZONE, PublishedName
from deuteron.features.floating_ips.tables import FloatingIp
from deuteron.features.networks import ranges
from deuteron.features.networks.tables import NETWORK, Network, Segment
from deuteron.features.ports.tables import PORT, Port
from deuteron.features.subnets.tables import PortAddress, Subnet, address_order

RECIPIENT = "designate"


def follow_port(ctx: Context, port: Port, *, is_renamed: bool) -> None:
    if not ctx.settings.dns_api or not (port.dns_name or is_renamed):
        return
    network = records.get(ctx.elevated(), NETWORK, port.network_id)
    subnets = ctx.tx.select(Subnet.network_id, [network.id])
    opted_in = {subnet.id for subnet in subnets if subnet.dns_publish_fixed_ip}
    held = sorted(ctx.tx.select(PortAddress.port_id, [port.id]), key=address_order)
    addresses = [row.ip_address for row in [r for r in held if r.subnet_id in opted_in] or held]
    is_public = opted_in or _is_reachable(ctx, network)
    zone = _expanded(ctx, port, port.dns_domain or network.dns_domain) if is_public else ""
    if not is_renamed and (before := ctx.tx.select(PublishedName.id, [port.id])):
        # Its keywords stand for whoever named the port.
        zone = before[0].zone
    if _become(ctx, port, port.dns_name, zone, addresses):
        # OVN answers for the name in the zone where it is published.
        records.touch(ctx, PORT, port, PUBLISHED_ZONE)
    for floating_ip in ctx.tx.select(FloatingIp.port_id, [port.id] if is_renamed else []):
        follow_floating_ip(ctx, floating_ip)


def follow_floating_ip(ctx: Context, floating_ip: FloatingIp) -> None:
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


def withdraw(ctx: Context, owner: OwnedRow) -> None:
    if ctx.settings.dns_api:
        _become(ctx, owner, "", "", [])


def _become(ctx: Context, owner: OwnedRow, name: str, zone: str, addresses: list[str]) -> bool:
    """Returns whether that was a change."""
    # A full name is one in the cloud's own domain, which is not published.
    is_wanted = name and zone and addresses and not name.endswith(".")
    entry = PublishedName(
        id=owner.id, project_id=owner.project_id, zone=zone, name=name, addresses=addresses
    )
    before, wanted = ctx.tx.select(PublishedName.id, [owner.id]), [entry] if is_wanted else []
    if wanted == before:
        return False
    ctx.tx.delete(PublishedName.id, [owner.id])
    ctx.tx.insert(*wanted)
    for is_present, entries in (False, before), (True, wanted):
        for row in entries:
            _post(ctx, {**vars(row), "is_present": is_present})
    return True


def _post(ctx: Context, entry: Json) -> None:
    """Names and addresses pass from port to port, so the changes of each keep their order."""
    outbox.post(ctx.tx, RECIPIENT, f"{entry['name']}.{entry['zone']}"[: v.MAX_TEXT_LENGTH], entry)
    for address in entry["addresses"] if ctx.settings.designate.allow_reverse_dns_lookup else ():
        outbox.post(ctx.tx, RECIPIENT, address, {**entry, "pointer_for": address})


def _expanded(ctx: Context, owner: OwnedRow, zone: str) -> str:
    for keyword in KEYWORDS if ctx.has(DOMAIN_KEYWORDS_PLUGIN) else ():
        if value := owner.project_id if keyword == "project_id" else getattr(ctx.caller, keyword):
            zone = zone.replace(f"<{keyword}>", value.lower())
    return zone[: v.MAX_TEXT_LENGTH]


def _is_reachable(ctx: Context, network: Network) -> bool:
    """Only a provider's network is, and on an external one the floating IPs have the names."""
    segments = ctx.tx.select(Segment.network_id, [network.id])
    if network.external or len(segments) != 1:
        return not network.external
    (segment,) = segments
    return bool(segment.network_type != "local") and not any(
        span.physical_network == (segment.physical_network or "")
        and span.minimum <= (segment.segmentation_id or 0) <= span.maximum
        for span in ranges.of_type(ctx, segment.network_type)
    )

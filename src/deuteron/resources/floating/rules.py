"""A floating IP holds its address through a port on the external network."""

from deuteron.model import names
from deuteron.model.errors import BadRequest, Conflict, NotFound, bad_request
from deuteron.resources.dns import publishing
from deuteron.resources.floating import attachments
from deuteron.resources.floating.attachments import UNATTACHED
from deuteron.resources.kinds import FLOATING_IP, NETWORK, PORT, ROUTER, SUBNET
from deuteron.resources.machinery import records, references
from deuteron.resources.machinery.context import Context, Json
from deuteron.resources.ports import rules as port_rules
from deuteron.resources.qos import usage as qos
from deuteron.resources.routers import attached
from deuteron.store import tables as t
from deuteron.store.transaction import Record


def create(ctx: Context, values: Json) -> Record:
    project_id = values["project_id"]
    network = references.lock(ctx, NETWORK, values["floating_network_id"], project_id)
    if not network.external:
        raise _bad(f"Network {network.id} is not a valid external network")
    if all(s.ip_version != 4 for s in ctx.tx.select(t.subnets.c.network_id, [network.id])):
        raise _bad(f"Network {network.id} does not contain any IPv4 subnet")
    if values["subnet_id"]:
        # The address is taken with an admin's rights, which would find any project's subnet.
        references.get(ctx, SUBNET, values["subnet_id"], project_id)
    for given, lacking in ("dns_name", "dns_domain"), ("dns_domain", "dns_name"):
        if values[given] and not values[lacking]:
            raise _bad(f"{given} cannot be specified without a {lacking}")
    policy_id = qos.choose(ctx, project_id, None, values)
    values = {**values, "id": records.new_id(), "qos_policy_id": policy_id}
    port, address = _hold_address(ctx, values)
    values |= {"floating_port_id": port.id, "floating_ip_address": address}
    floating_ip = records.add(ctx, FLOATING_IP, {**values, **_association(ctx, values, values)})
    if floating_ip.port_id:
        attachments.announce(ctx, floating_ip)
    publishing.follow_floating_ip(ctx, floating_ip)
    return floating_ip


def update(ctx: Context, floating_ip: Record, values: Json) -> None:
    qos.choose_for_address(ctx, floating_ip, values)
    is_forwarding = bool(ctx.tx.select(t.port_forwardings.c.floatingip_id, [floating_ip.id]))
    if is_forwarding and values.get("port_id"):
        raise _in_use_by_forwarding(floating_ip)
    # An empty update has always meant "disassociate".
    asked = values.keys() & {"port_id", "fixed_ip_address", "router_id"} or not values
    kept = {name: value for name, value in values.items() if name not in UNATTACHED}
    if asked and not is_forwarding:
        wanted = values
        if values.keys() & UNATTACHED.keys() == {"router_id"}:
            wanted = {**floating_ip._asdict(), **values}
        kept |= _association(ctx, floating_ip._asdict(), wanted)
    attachments.attach(ctx, floating_ip, kept)


def delete(ctx: Context, floating_ip: Record) -> None:
    if ctx.tx.select(t.port_forwardings.c.floatingip_id, [floating_ip.id]):
        raise _in_use_by_forwarding(floating_ip)
    if floating_ip.port_id:
        attachments.announce(ctx, floating_ip)
    publishing.withdraw(ctx, floating_ip)
    records.remove(ctx, FLOATING_IP, floating_ip)
    port_rules.remove(ctx, records.lock(ctx.elevated(), PORT, floating_ip.floating_port_id))


def already_associated(floating_ip: Json, port_id: str, address: str) -> Conflict:
    return Conflict(
        "FloatingIPPortAlreadyAssociated",
        f"Cannot associate floating IP {floating_ip['floating_ip_address']} ({floating_ip['id']}) "
        f"with port {port_id} using fixed IP {address}, as that fixed IP already has a floating "
        f"IP on external network {floating_ip['floating_network_id']}.",
    )


def _hold_address(ctx: Context, values: Json) -> tuple[Record, str]:
    asked = {"subnet_id": values["subnet_id"], "ip_address": values["floating_ip_address"]}
    asked = {name: value for name, value in asked.items() if value}
    network_id = values["floating_network_id"]
    device = {"device_id": values["id"], "device_owner": names.FLOATING_IP_OWNER}
    place = {"project_id": "", "network_id": network_id, "fixed_ips": [asked] if asked else None}
    port = port_rules.create(ctx.elevated(), {**place, **device}, free=True)
    for row in attached.addresses(ctx, [port]):
        if ":" not in row.ip_address:
            return port, row.ip_address
    raise BadRequest(
        "ExternalIpAddressExhausted",
        f"Unable to find any IP address on external network {network_id}.",
    )


def _association(ctx: Context, floating_ip: Json, wanted: Json) -> Json:
    if not wanted.get("port_id"):
        if wanted.get("fixed_ip_address"):
            raise _bad("fixed_ip_address cannot be specified without a port_id")
        return UNATTACHED
    port = records.lock(ctx, PORT, wanted["port_id"])
    if not references.may_use(ctx, PORT, port, floating_ip["project_id"]):
        raise _bad(
            f"Cannot process floating IP association with Port {port.id}, since that port is "
            "owned by a different project"
        )
    if port.device_owner in ("network:dhcp", names.FLOATING_IP_OWNER):
        raise _bad(f"Port {port.id} is unable to be assigned a floating IP")
    held = _fixed_ip(ctx, port, wanted.get("fixed_ip_address"))
    network_id = floating_ip["floating_network_id"]
    router_id = _router(ctx, floating_ip, wanted.get("router_id"), held)
    was_up = attachments.is_up(port)
    for other in ctx.tx.select(t.floatingips.c.port_id, [port.id]):
        if other.id == floating_ip["id"]:
            was_up |= other.port_was_up
        elif (other.fixed_ip_address, other.floating_network_id) == (held.ip_address, network_id):
            raise already_associated(floating_ip, port.id, held.ip_address)
    target = {"port_id": port.id, "fixed_ip_address": held.ip_address}
    return {**target, "router_id": router_id, "port_was_up": was_up}


def _fixed_ip(ctx: Context, port: Record, address: str | None) -> Record:
    if address and ":" in address:
        raise _bad(
            f"Cannot process floating IP association with {address}, "
            "since that is not an IPv4 address"
        )
    held = [row for row in attached.addresses(ctx, [port]) if ":" not in row.ip_address]
    if address and not (held := [row for row in held if row.ip_address == address]):
        raise _bad(f"Port {port.id} does not have fixed ip {address}")
    if not held:
        raise _bad(f"Cannot add floating IP to port {port.id} that has no fixed IPv4 addresses")
    if held[1:]:
        raise _bad(
            f"Port {port.id} has multiple fixed IPv4 addresses.  Must provide a specific IPv4 "
            "address when assigning a floating IP"
        )
    return held[0]


def _router(ctx: Context, floating_ip: Json, named: str | None, held: Record) -> str:
    network_id = floating_ip["floating_network_id"]
    if named:
        if not ctx.settings.rows.ovn_router_indirect_snat:
            raise _bad("router_id can be given only with [ovn] ovn_router_indirect_snat")
        router = references.lock(ctx, ROUTER, named, floating_ip["project_id"])
        gateways = attached.gateways(ctx, router)
        if all(gateway.network_id != network_id for gateway in gateways):
            raise Conflict(
                "Conflict", f"Router {named} has no external gateway on network {network_id}"
            )
        return named
    subnet = records.get(ctx.elevated(), SUBNET, held.subnet_id)
    if router_id := attachments.way_out(ctx, subnet, network_id):
        return router_id
    raise NotFound(
        "ExternalGatewayForFloatingIPNotFound",
        f"External network {network_id} is not reachable from subnet {subnet.id}.  "
        f"Therefore, cannot associate Port {held.port_id} with a Floating IP.",
    )


def _in_use_by_forwarding(floating_ip: Record) -> Conflict:
    return Conflict(
        "FipInUseByPortForwarding",
        f"Floating IP {floating_ip.id} in use by Port Forwarding resources.",
    )


def _bad(reason: str) -> BadRequest:
    return bad_request("floatingip", reason)

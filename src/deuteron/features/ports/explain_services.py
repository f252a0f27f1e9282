"""The links of a port that is up: Nova's event, DHCP and metadata."""

from collections.abc import Mapping
from functools import partial
from ipaddress import ip_address, ip_network

from deuteron.core import names
from deuteron.core.db.tables import OutboxMessage
from deuteron.core.diagnostics.chain import Link
from deuteron.core.diagnostics.context import DiagnosticContext
from deuteron.core.findings import Finding, broken, ok, skipped, warning
from deuteron.core.net import dhcp, protocols
from deuteron.core.reconcile import shared_settings
from deuteron.core.resources.context import Context
from deuteron.core.text import listed
from deuteron.features.agents import service as agent_service
from deuteron.features.ports import nova_events, related
from deuteron.features.ports.explain import UNSEEN, PortLinks, is_unseen
from deuteron.features.ports.options import SwitchPortOptions
from deuteron.features.ports.tables import Port
from deuteron.features.security_groups.tables import (
    AddressGroup,
    PortSecurityGroup,
    SecurityGroupRule,
)
from deuteron.features.subnets.tables import PortAddress, Subnet, address_order

_NOT_A_SERVERS = "it is no server's port"


async def links(context: DiagnosticContext, port: Port) -> Mapping[str, Link]:
    own, read = PortLinks(context, port), context.read
    return {
        "SQL": lambda: read(own.stored),
        "NB": own.northbound,
        "binding": own.bound,
        "SB": own.southbound,
        "claim": own.claimed,
        "status": lambda: read(own.status),
        "Nova": lambda: read(partial(nova, port=port)),
        "DHCP": lambda: read(partial(leases, port=port)),
        "metadata": lambda: read(
            partial(metadata, port=port, host_name=context.sb.host_with_port(port.id))
        ),
    }


def nova(ctx: Context, port: Port) -> Finding:
    if not nova_events.is_a_servers(port):
        return skipped(_NOT_A_SERVERS)
    if not (ctx.settings.compute_api and ctx.settings.nova.on_status_changes):
        return warning(
            "nova_not_told",
            "Nova is not told about ports, so a boot that waits for its event times out",
            "Fill in [nova], and leave notify_nova_on_port_status_changes on.",
        )
    is_waiting = any(
        message.recipient == nova_events.RECIPIENT and message.body["name"] == nova_events.PLUGGED
        for message in ctx.tx.select(OutboxMessage.subject, [port.id])
    )
    is_asked = (port.nova_asked_at or 0) >= (port.up_at or 0) and port.nova_objection is not None
    if is_asked and port.nova_objection:
        return broken(
            "nova_refuses",
            f"Nova has not taken {nova_events.PLUGGED}: {port.nova_objection}",
            "See that Nova's API runs and takes the credentials in [nova]. The event is sent again."
            if is_waiting
            else f"See that Nova has the server {port.device_id}. The event is not sent again.",
            port.nova_asked_at,
        )
    if is_waiting:
        advice = "If it stays so, see that `deuteron serve` runs and that Nova's API answers."
        return broken("event_waiting", f"{nova_events.PLUGGED} has not left yet", advice)
    if is_asked:
        return ok(f"Nova has taken {nova_events.PLUGGED}", port.nova_asked_at)
    return skipped("no event was due when it came up")


def leases(ctx: Context, port: Port) -> Finding:
    if names.is_network_device(port.device_owner) or not port.host:
        return skipped("such a port asks for no lease")
    if is_unseen(port):
        return skipped(UNSEEN)
    if not (subnets := _subnets(ctx, port)):
        advice = f"Run `openstack port set --fixed-ip subnet=SUBNET {port.id}`."
        return broken("no_address", "it has no address", advice)
    served = {address: subnet for address, subnet in subnets.items() if subnet.enable_dhcp}
    if not served:
        subnet_id = next(iter(subnets.values())).id
        advice = (
            f"Run `openstack subnet set --dhcp {subnet_id}`, unless the address is set by hand."
        )
        return broken("dhcp_off", f"DHCP is off on subnet {subnet_id}", advice)
    served = {
        address: subnet
        for address, subnet in served.items()
        if dhcp.overrides(port.extra_dhcp_opts, subnet.ip_version, is_bare_metal=False) is not None
    }
    if not served:
        advice = "Remove it from extra_dhcp_opts, unless the address is set by hand."
        return broken("dhcp_off", "the port has the option dhcp_disabled", advice)
    if all(":" not in a for a in served) and not _may_send(ctx, port, "udp", "255.255.255.255", 67):
        return _no_egress_rule("DHCP requests", "UDP port 67")
    return ok(f"ovn-controller offers {listed(served)}")


def metadata(ctx: Context, port: Port, host_name: str | None) -> Finding:
    if not port.device_owner.startswith(names.COMPUTE_OWNER_PREFIX):
        return skipped(_NOT_A_SERVERS)
    if is_unseen(port):
        return skipped(UNSEEN)
    if not shared_settings.load(ctx.tx).settings.of(SwitchPortOptions).ovn_metadata_enabled:
        return skipped("[ovn] ovn_metadata_enabled is off")
    own = related.metadata_ports(ctx, port.network_id)
    reached = {subnet.id for each in own for subnet in _subnets(ctx, each).values()}
    ipv4 = {subnet.id for subnet in _subnets(ctx, port).values() if subnet.ip_version == 4}
    if not own or (ipv4 and not ipv4 & reached):
        advice = "Free an address on that subnet, and update the subnet."
        return broken("no_metadata_port", "no metadata port has an address on its subnet", advice)
    found = [
        agent
        for agent in agent_service.by_id(ctx).values()
        if agent["host"] == host_name and agent["binary"] in agent_service.METADATA_BINARIES
    ]
    if not any(agent["alive"] for agent in found):
        text = f"the agent on {host_name} does not answer" if found else f"{host_name} has no agent"
        return broken("no_metadata_agent", text, "Start `deuteron agent` there.")
    if ipv4 and not _may_send(ctx, port, "tcp", names.METADATA_IPV4, 80):
        return _no_egress_rule("requests for metadata", f"TCP port 80 of {names.METADATA_IPV4}")
    return ok(f"the agent on {host_name} is alive")


def _subnets(ctx: Context, port: Port) -> dict[str, Subnet]:
    """By the port's addresses."""
    addresses = ctx.tx.select(PortAddress.port_id, [port.id])
    subnets = {s.id: s for s in ctx.tx.select(Subnet.id, {a.subnet_id for a in addresses})}
    return {a.ip_address: subnets[a.subnet_id] for a in sorted(addresses, key=address_order)}


def _no_egress_rule(what: str, target: str) -> Finding:
    advice = f"Add an egress rule for {target} to one of them."
    return broken("no_egress_rule", f"its security groups do not let {what} out", advice)


def _may_send(ctx: Context, port: Port, protocol: str, address: str, number: int) -> bool:
    """To an IPv4 address that is no member of any security group."""
    memberships = ctx.tx.select(PortSecurityGroup.port_id, [port.id])
    rules = ctx.tx.select(
        SecurityGroupRule.security_group_id, (m.security_group_id for m in memberships)
    )

    def remotes(rule: SecurityGroupRule) -> list[str]:
        if group_id := rule.remote_address_group_id:
            return list(ctx.tx.select(AddressGroup.id, [group_id])[0].addresses)
        return [] if rule.remote_group_id else [rule.normalized_cidr or "0.0.0.0/0"]

    is_unfiltered = port.is_external or not port.port_security_enabled
    return is_unfiltered or any(
        (rule.direction, rule.ethertype) == ("egress", "IPv4")
        and protocols.number(rule.protocol or protocol) == protocols.number(protocol)
        and (rule.port_range_min or 0) <= number <= (rule.port_range_max or number)
        and any(ip_address(address) in ip_network(cidr, strict=False) for cidr in remotes(rule))
        for rule in rules
    )

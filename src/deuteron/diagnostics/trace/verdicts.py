"""Why a packet was let through or dropped, in the terms of security groups and routers."""

from deuteron.core.diagnostics.lookup import label
from deuteron.core.findings import Finding, broken, ok
from deuteron.core.ovn.tables import ACL
from deuteron.core.ovsdb.replica import Row
from deuteron.core.reconcile.northbound import Northbound
from deuteron.core.resources.context import Context
from deuteron.core.text import listed
from deuteron.diagnostics.trace.packets import Packet
from deuteron.diagnostics.trace.program import Pipeline
from deuteron.features.ports.tables import Port
from deuteron.features.security_groups.ovn import RULE_ID
from deuteron.features.security_groups.tables import (
    PortSecurityGroup,
    SecurityGroup,
    SecurityGroupRule,
)

# northd puts ACLs above its own flows.
_PRIORITY_OFFSET = 1000


def acls_of(nb: Northbound, pipeline: Pipeline) -> list[Row]:
    return [*filter(None, (_acl(nb, *flow) for flow in pipeline.acls))]


def _acl(nb: Northbound, match: str, priority: int) -> Row | None:
    for row in nb.replica.tables[ACL].values():
        is_its_match = match.endswith(row["match"]) or f"({row['match']})" in match
        if is_its_match and row["priority"] + _PRIORITY_OFFSET == priority:
            return row
    return None


def tell(ctx: Context, acl: Row, port: Port, direction: str, packet: Packet) -> Finding:
    is_allowed = acl["action"].startswith("allow")
    rule_id = acl["external_ids"].get(RULE_ID, "")
    if is_allowed and (rules := ctx.tx.select(SecurityGroupRule.id, [rule_id])):
        (group,) = ctx.tx.select(SecurityGroup.id, [rules[0].security_group_id])
        return ok(f"rule {rule_id} of security group {label(group)}: {_summary(rules[0])}")
    if "@pvlan_" in acl["match"]:
        text = f"the private VLAN's rules for a port that is {port.pvlan_type}"
        advice = "Make one of the two ports promiscuous, or put both in one community."
        return ok(text) if is_allowed else broken("pvlan", f"dropped by {text}", advice)
    if is_allowed:
        return ok(f"ACL {acl['_uuid']}, which is not ours")
    if not acl["match"].endswith(" && ip"):
        text = f"dropped by ACL {acl['_uuid']}, which is not ours: {acl['match']}"
        return broken("foreign_acl", text, "Ask whoever wrote it.")
    return _missing_rule(ctx, port, direction, packet)


def _summary(rule: SecurityGroupRule) -> str:
    low, high = rule.port_range_min, rule.port_range_max
    ports = "" if low is None else f" {low}" if high in (None, low) else f" {low}-{high}"
    group = rule.remote_group_id or rule.remote_address_group_id
    remote = f"group {group}" if group else rule.normalized_cidr or "anywhere"
    end = "from" if rule.direction == "ingress" else "to"
    return f"{rule.protocol or 'any protocol'}{ports} {end} {remote}"


def _missing_rule(ctx: Context, port: Port, direction: str, packet: Packet) -> Finding:
    memberships = ctx.tx.select(PortSecurityGroup.port_id, [port.id])
    groups = ctx.tx.select(SecurityGroup.id, (m.security_group_id for m in memberships))
    end, remote = ("from", packet.source) if direction == "ingress" else ("to", packet.target)
    if not groups:
        advice = f"Run `openstack port set --security-group GROUP {port.id}`."
        return broken(f"no_{direction}_rule", f"port {label(port)} is in no security group", advice)
    protocol = "ipv6-icmp" if (packet.protocol, remote.version) == ("icmp", 6) else packet.protocol
    options = [f"--{direction} --ethertype IPv{remote.version} --protocol {protocol}"]
    if packet.target_port:
        # The client chooses where replies go.
        options.append(f"--dst-port {'1024:65535' if packet.is_reply else packet.target_port}")
    options.append(f"--remote-ip {remote}/{remote.max_prefixlen}")
    return broken(
        f"no_{direction}_rule",
        f"no {direction} rule of {listed(map(label, groups), 3)} allows {packet} {end} {remote}",
        ("The group is stateless, so replies need a rule too. " if packet.is_reply else "")
        + f"Run `openstack security group rule create {' '.join(options)} {groups[0].id}`.",
    )


def of_a_drop(last: Pipeline, port: Port | None, packet: Packet) -> tuple[str, Finding]:
    """One that no ACL has decided."""
    stage, kind = last.last_stage, "router" if port and port.router_id else "port"
    advice = f"See `deuteron explain port {port.id}`." if port else "See `deuteron doctor`."
    if port and not port.admin_state_up:
        return kind, broken("admin_down", f"admin_state_up is false on port {label(port)}", advice)
    if last.output:
        return kind, broken("router_down", "the router takes no packets", advice)
    if stage.startswith("lr_in_ip_routing"):
        advice = "Add that subnet to the router, or give the router a route or a gateway."
        return kind, broken("no_route", f"it has no route to {packet.target}", advice)
    if stage.startswith("lr_"):
        advice = "A router answers only pings. A floating IP needs a port, or a forwarding."
        return kind, broken(
            "not_forwarded", f"it does not pass on {packet} of {packet.target}", advice
        )
    if "port_sec" in stage:
        advice = "Add the address to its allowed address pairs."
        return kind, broken("port_security", "port security does not allow the address", advice)
    return "switch", broken("dropped", f"OVN drops it in stage {stage}", advice)

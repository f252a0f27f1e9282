"""The scenario about firewalls. Its Neutron needs neutron-fwaas."""

from harness.firewalls import GROUPS, POLICIES, RULES
from harness.parity.builders import MISSING, at, geneve_network, subnet

_OTHER_PROJECT = "b" * 32


def play(t):
    _bad_rules(t)
    rules = _rules(t)
    policy = _policies(t, rules)
    _groups(t, policy, rules)
    _sharing(t)


def _bad_rules(t):
    t.create(RULES, protocol="gre")
    t.create(RULES, protocol="nothing")
    t.create(RULES, protocol="icmp", destination_port="80")
    t.create(RULES, protocol="sctp", destination_port="80")
    t.create(RULES, source_port="80")
    for ports in ("90:80", "1:2:3", "80:", "70000", "http"):
        t.create(RULES, protocol="tcp", source_port=ports)
    t.create(RULES, source_ip_address="2001:db8::/64")
    t.create(RULES, destination_ip_address="nowhere")
    t.create(RULES, action="ignore")
    t.create(RULES, ip_version=5)
    t.create(RULES, position=1)
    t.request("GET", f"{RULES}/{MISSING}")


def _rules(t):
    rules = [
        t.create(RULES, name="web", protocol="tcp", destination_port=80, action="ALLOW"),
        t.create(RULES, protocol="udp", source_port="53:53", destination_port="1024:2048"),
        t.create(RULES, protocol="icmp", source_ip_address="192.0.2.7", action="reject"),
        t.create(RULES, protocol="icmp", ip_version=6, destination_ip_address="2001:db8::/64"),
        t.create(RULES, protocol="sctp", source_ip_address="10.0.0.0/8", enabled=False),
    ]
    t.update(RULES, rules[0], description="changed")
    t.update(RULES, rules[0], protocol="icmp")
    t.update(RULES, rules[2], ip_version=6)
    t.request("GET", f"{RULES}?protocol=icmp")
    return rules


def _policies(t, rules):
    ids = [rule["id"] for rule in rules]
    t.create(POLICIES, firewall_rules=[MISSING])
    t.create(POLICIES, firewall_rules=[ids[0], ids[0]])
    t.create(POLICIES, name="default ingress")
    policy = t.create(POLICIES, name="in", audited=True, firewall_rules=[ids[1], ids[0]])
    t.show(RULES, rules[0])
    t.delete(RULES, rules[0])
    t.update(RULES, rules[0], destination_port="443")
    t.show(POLICIES, policy)
    t.update(POLICIES, policy, audited=True)
    t.update(POLICIES, policy, name="inwards")
    insert, remove = (f"{POLICIES}/{policy['id']}/{verb}_rule" for verb in ("insert", "remove"))
    t.request("PUT", insert, {"firewall_rule_id": ids[2]})
    t.request("PUT", insert, {"firewall_rule_id": ids[2]})
    t.request("PUT", insert, {"firewall_rule_id": ids[3], "insert_after": ids[4]})
    t.request(
        "PUT", insert, {"firewall_rule_id": ids[3], "insert_before": "", "insert_after": ids[1]}
    )
    t.request("PUT", insert, {"firewall_rule_id": ids[4], "insert_before": ids[0]})
    t.request("PUT", insert, {"firewall_rule_id": MISSING})
    t.request("PUT", insert, {"firewall_rule_id": "web"})
    t.request("PUT", insert, {"insert_before": ids[0]})
    t.request("PUT", remove, {"firewall_rule_id": ids[3]})
    t.request("PUT", remove, {"firewall_rule_id": ids[3]})
    t.request("GET", f"{POLICIES}?name=inwards")
    return policy


def _groups(t, policy, rules):
    network = geneve_network(t, 5400)
    inner = subnet(t, network, "10.54.0.0/24")
    router = t.create("routers")
    plain = t.create("ports", network_id=network["id"], fixed_ips=at("10.54.0.9"))
    add = f"routers/{router['id']}/add_router_interface"
    t.request("PUT", add, {"subnet_id": inner["id"]})
    (interface,) = t.request("GET", f"ports?device_id={router['id']}&fields=id")
    t.create(GROUPS, name="default")
    t.create(GROUPS, ports=[MISSING])
    t.create(GROUPS, ports=[plain["id"]])
    t.create(GROUPS, ingress_firewall_policy_id=MISSING)
    empty = t.create(GROUPS, name="empty")
    group = t.create(GROUPS, ports=[interface["id"]], ingress_firewall_policy_id=policy["id"])
    t.show(GROUPS, group)
    t.rows("with a group")
    t.update(GROUPS, empty, ports=[interface["id"]])
    t.update(GROUPS, empty, name="default")
    t.delete(GROUPS, group)
    t.delete(POLICIES, policy)
    outwards = t.create(POLICIES, firewall_rules=[rules[3]["id"], rules[0]["id"]])
    t.update(GROUPS, group, egress_firewall_policy_id=outwards["id"], admin_state_up=False)
    t.update(POLICIES, policy, firewall_rules=[rules[0]["id"], rules[2]["id"]])
    t.rows("with both policies")
    t.update(GROUPS, group, ports=[], ingress_firewall_policy_id=None)
    t.delete(GROUPS, empty)
    t.rows("without ports")
    _defaults(t)
    t.delete(GROUPS, group)
    t.show(GROUPS, group)
    t.rows("without groups")


def _defaults(t):
    (group,) = t.request("GET", f"{GROUPS}?name=default")
    (policy,) = t.request("GET", f"{POLICIES}?name=default%20egress")
    for name in ("ingress%20ipv4", "egress%20ipv6"):
        t.request("GET", f"{RULES}?name=default%20{name}")
    t.update(GROUPS, group, name="mine")
    t.update(GROUPS, group, description="an admin's")
    t.update(POLICIES, policy, description="frozen")
    t.delete(GROUPS, group)
    t.show(POLICIES, policy)


def _sharing(t):
    private, shared = t.create(RULES), t.create(RULES, shared=True)
    t.create(POLICIES, shared=True, firewall_rules=[private["id"]])
    policy = t.create(POLICIES, firewall_rules=[private["id"], shared["id"]])
    t.update(POLICIES, policy, shared=True)
    foreign = t.create(POLICIES, project_id=_OTHER_PROJECT)
    t.request("PUT", f"{POLICIES}/{foreign['id']}/insert_rule", {"firewall_rule_id": private["id"]})
    t.update(POLICIES, foreign, firewall_rules=[private["id"]])
    theirs = {"project_id": _OTHER_PROJECT, "egress_firewall_policy_id": policy["id"]}
    t.create(GROUPS, theirs)
    t.update(POLICIES, policy, shared=True, firewall_rules=[shared["id"]])
    t.create(GROUPS, theirs)
    t.update(POLICIES, policy, shared=False)

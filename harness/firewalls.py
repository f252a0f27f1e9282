"""Shorthands for a project's firewalls."""

GROUPS, POLICIES, RULES = (f"fwaas/firewall_{name}" for name in ("groups", "policies", "rules"))
ANYTHING = {"action": "allow"}, {"action": "allow", "ip_version": 6}


def tcp(action, port, **values):
    return {"action": action, "protocol": "tcp", "destination_port": port, **values}


def policy(api, *rules, **values):
    made = api.call("POST", RULES, {"firewall_rules": rules}) if rules else []
    return api.create(POLICIES, values, firewall_rules=[rule["id"] for rule in made])


def group(api, ports, ingress=(), egress=(), **values):
    return api.create(
        GROUPS,
        values,
        ports=ports,
        ingress_firewall_policy_id=policy(api, *ingress)["id"],
        egress_firewall_policy_id=policy(api, *egress)["id"],
    )


def insert(api, policy_id, rule, **place):
    rule_id = api.create(RULES, rule)["id"]
    api.call("PUT", f"{POLICIES}/{policy_id}/insert_rule", {"firewall_rule_id": rule_id, **place})
    return rule_id


def interfaces(api, router, **more):
    ports = api.get(
        "ports", device_id=router["id"], device_owner="network:router_interface", **more
    )
    return [port["id"] for port in ports]

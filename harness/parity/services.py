"""The scenario about QoS, DNS, logging and PVLAN."""

from harness.parity.builders import MISSING, at, geneve_network, provider, subnet


def play(t):
    t.chassis("gw", physnets=["public"], gateway=True, name="gw")
    for part in (_qos_rules, _qos_in_use, _dns, _pvlan, _logs):
        part(t)


def _rule(t, policy, kind, **values):
    return t.create(f"qos/policies/{policy['id']}/{kind}_rules", values)


def _qos_rules(t):
    t.request("GET", "qos/rule-types")
    t.request("GET", "qos/rule-types?all_rules=true")
    for kind in ("bandwidth_limit", "dscp_marking", "packet_rate_limit"):
        t.request("GET", f"qos/rule-types/{kind}")
    policy = t.create("qos/policies", name="p", is_default=True)
    t.create("qos/policies", name="q", is_default=True)
    t.delete("networks", geneve_network(t, 5200))
    t.update("qos/policies", policy, is_default=False, shared=True)
    limit = _rule(t, policy, "bandwidth_limit", max_kbps=1000)
    _rule(t, policy, "bandwidth_limit", max_kbps=2000)
    _rule(t, policy, "bandwidth_limit", max_kbps=-1)
    _rule(t, policy, "minimum_bandwidth", min_kbps=2000)
    _rule(t, policy, "minimum_bandwidth", min_kbps=2000, direction="ingress")
    _rule(t, policy, "dscp_marking", dscp_mark=9)
    _rule(t, policy, "dscp_marking", dscp_mark=10)
    _rule(t, policy, "packet_rate_limit", max_kpps=5)
    _rule(t, policy, "minimum_packet_rate", min_kpps=5, direction="any")
    _rule(t, policy, "minimum_packet_rate", min_kpps=5)
    limits = f"qos/policies/{policy['id']}/bandwidth_limit_rules"
    t.update(limits, limit, max_burst_kbps=80)
    t.request("GET", limits)
    t.show(limits, {"id": MISSING})
    t.show("qos/alias-bandwidth-limit-rules", limit)
    t.update("qos/alias-bandwidth-limit-rules", limit, max_kbps=9000)
    t.show("qos/alias-dscp-marking-rules", limit)
    t.show("qos/policies", policy)
    geneve_network(t, 5200, qos_policy_id=policy["id"])
    t.delete("qos/alias-bandwidth-limit-rules", limit)
    t.delete("qos/policies", policy)
    t.show("qos/policies", policy)


def _qos_in_use(t):
    shaped, assured = (
        t.create("qos/policies", name="shaped"),
        t.create("qos/policies", name="assured"),
    )
    _rule(t, shaped, "bandwidth_limit", max_kbps=1000, max_burst_kbps=800)
    _rule(t, shaped, "dscp_marking", dscp_mark=16)
    _rule(t, assured, "bandwidth_limit", max_kbps=5000)
    _rule(t, assured, "minimum_bandwidth", min_kbps=500)
    inner = geneve_network(t, 5201, qos_policy_id=shaped["id"])
    inner_subnet = subnet(t, inner, "10.0.0.0/24")
    port = t.create("ports", network_id=inner["id"], fixed_ips=at("10.0.0.5"))
    t.create("ports", network_id=inner["id"], fixed_ips=at("10.0.0.6"), qos_policy_id=assured["id"])
    t.create(
        "ports", {"binding:vnic_type": "direct"}, network_id=inner["id"], fixed_ips=at("10.0.0.7")
    )
    t.create("ports", network_id=inner["id"], qos_policy_id=MISSING)
    vlan = t.create("networks", provider("vlan", "foo", 2))
    t.create("ports", network_id=vlan["id"], qos_policy_id=assured["id"], device_owner="compute:a")
    t.rows("ports with policies")
    _rule(t, assured, "minimum_bandwidth", min_kbps=1, direction="ingress")
    _rule(t, shaped, "bandwidth_limit", max_kbps=3000, direction="ingress")
    t.delete("qos/policies", shaped)
    public = t.create("networks", {**provider("flat", "public"), "router:external": True})
    subnet(t, public, "203.0.113.0/24", enable_dhcp=False)
    gateway = {"network_id": public["id"], "external_fixed_ips": at("203.0.113.5")}
    router = t.create("routers", external_gateway_info={**gateway, "qos_policy_id": shaped["id"]})
    t.request(
        "PUT", f"routers/{router['id']}/add_router_interface", {"subnet_id": inner_subnet["id"]}
    )
    outside = {"floating_network_id": public["id"], "floating_ip_address": "203.0.113.9"}
    floating_ip = t.create("floatingips", outside, port_id=port["id"], qos_policy_id=shaped["id"])
    t.rows("a gateway and a floating IP with policies")
    t.update("floatingips", floating_ip, qos_policy_id=None, port_id=port["id"])
    t.update("routers", router, external_gateway_info={**gateway, "qos_policy_id": None})
    t.update("networks", inner, qos_policy_id=None)
    t.rows("fewer policies")
    t.update("networks", public, qos_policy_id=shaped["id"])
    t.show("routers", router)
    t.show("floatingips", floating_ip)
    t.rows("the external network's policy")


def _dns(t):
    for domain in ("example.org", "-bad.org.", "a..org."):
        geneve_network(t, 5210, dns_domain=domain)
    network = geneve_network(t, 5210, dns_domain="Example.org.")
    subnet(t, network, "10.1.0.0/24", dns_publish_fixed_ip=True)
    subnet(t, network, "fd00:1::/64")
    inside = {"network_id": network["id"], "fixed_ips": at("10.1.0.5", "fd00:1::5")}
    for name in ("a_b", "web.other.", "web.1"):
        t.create("ports", inside, dns_name=name)
    port = t.create("ports", inside, dns_name="Web", dns_domain="<project_id>.org.", device_id="vm")
    inside["fixed_ips"] = at("10.1.0.6")
    t.create("ports", inside, dns_name="db.openstackgate.local.")
    t.rows("a name")
    t.update("ports", port, dns_name="app", fixed_ips=at("10.1.0.7"))
    t.rows("another name")


def _pvlan(t):
    geneve_network(t, 5220, pvlan=True, port_security_enabled=False)
    network, plain = geneve_network(t, 5220, pvlan=True), geneve_network(t, 5221)
    inside = {"network_id": network["id"]}
    t.create("ports", network_id=plain["id"], pvlan_type="isolated")
    t.create("ports", network_id=plain["id"])
    t.create("ports", inside, pvlan_type="community")
    t.create("ports", inside, pvlan_type="isolated", pvlan_community="a")
    t.create("ports", inside, pvlan_type="community", pvlan_community="a b")
    t.create("ports", inside, port_security_enabled=False)
    t.create("ports", inside)
    t.create("ports", inside, pvlan_type="isolated")
    member = t.create("ports", inside, pvlan_type="community", pvlan_community="blue")
    t.rows("a private VLAN")
    t.update("ports", member, pvlan_type="isolated")
    t.update("networks", plain, pvlan=True)
    t.rows("no community, and another private VLAN")
    t.update("networks", network, pvlan=False)
    t.show("ports", member)
    t.rows("an ordinary network again")


def _logs(t):
    t.request("GET", "log/loggable-resources")
    group, stateless = (t.create("security-groups", name="g", stateful=s) for s in (True, False))
    network = geneve_network(t, 5230)
    port = t.create("ports", network_id=network["id"], security_groups=[stateless["id"]])
    kind = {"resource_type": "security_group"}
    t.create("log/logs", resource_type="firewall_group")
    t.create("log/logs", kind, resource_id=MISSING)
    t.create("log/logs", kind, target_id=MISSING)
    t.create("log/logs", kind, resource_id=group["id"], target_id=port["id"])
    log = t.create("log/logs", kind, resource_id=group["id"], name="all")
    accepts = t.create("log/logs", kind, target_id=port["id"], event="ACCEPT")
    t.rows("two logs")
    t.update("log/logs", log, name="renamed")
    t.delete("log/logs", log)
    t.rows("one log")
    t.delete("log/logs", accepts)
    t.show("log/logs", accepts)
    everything = t.create("log/logs", kind, event="DROP")
    t.rows("all drops")
    t.delete("log/logs", everything)
    t.rows("no log")

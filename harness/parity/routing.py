"""The scenarios about gateways, floating IPs and agents."""

from harness.parity.builders import MISSING, at, geneve_network, provider, subnet

EXTERNAL = {"router:external": True}


def play(t):
    cloud = _Cloud(t)
    for part in (_gateways, _routes, _floating_ips, _forwardings, _hosting, _several, _pinned):
        part(t, cloud)
    _flavors(t)
    _topology(t, cloud)


def play_distributed(t):
    cloud = _Cloud(t)
    _attach(t, cloud)
    host = t.chassis("compute", physnets=["public", "foo"], name="compute")
    port = t.create(
        "ports", {"binding:host_id": "compute"}, **cloud.inside, fixed_ips=at("10.0.0.10")
    )
    t.create("floatingips", cloud.outside, floating_ip_address="203.0.113.20", port_id=port["id"])
    t.rows("a floating IP whose port is down")
    for change, status in (host.claim, "ACTIVE"), (host.release, "DOWN"):
        change(port["id"])
        t.wait_for_status(port, status)
        t.rows(f"its port is {status}")
    member = t.create("ports", cloud.inside, fixed_ips=at("10.0.0.11"))
    pool = f'external_ids:pool_1="member_1_10.0.0.11:80_{cloud.subnet["id"]}"'
    t.nbctl(
        "lb-add",
        "octavia",
        "10.0.0.99:80",
        "10.0.0.11:80",
        "--",
        "set",
        "Load_Balancer",
        "octavia",
        pool,
    )
    t.nbctl("ls-lb-add", f"neutron-{cloud.network['id']}", "octavia")
    t.settle()
    t.create("floatingips", cloud.outside, floating_ip_address="203.0.113.21", port_id=member["id"])
    t.rows("a floating IP of a load balancer's member")
    vlan = t.create("networks", provider("vlan", "foo", 7))
    other = t.create("routers", external_gateway_info=cloud.gateway("203.0.113.6"))
    _interface(t, other, "add", subnet_id=subnet(t, vlan, "10.5.0.0/24")["id"])
    _wait_for_group(t, vlan)
    t.rows("a router between physical networks")


class _Cloud:
    def __init__(self, t):
        self.first = t.chassis("gw-1", physnets=["public"], gateway=True, name="gw-1")
        self.public = t.create(
            "networks", {**provider("flat", "public"), **EXTERNAL}, name="public"
        )
        self.public_subnet = subnet(t, self.public, "203.0.113.0/24", enable_dhcp=False)
        self.network = geneve_network(t, 5040)
        self.subnet = subnet(t, self.network, "10.0.0.0/24")
        self.outside = {"floating_network_id": self.public["id"]}
        self.inside = {"network_id": self.network["id"]}
        self.router = t.create("routers", name="edge")

    def gateway(self, address, **more):
        return {"network_id": self.public["id"], "external_fixed_ips": at(address), **more}


def _interface(t, router, verb, **body):
    t.request("PUT", f"routers/{router['id']}/{verb}_router_interface", body)


def _attach(t, cloud):
    t.update("routers", cloud.router, external_gateway_info=cloud.gateway("203.0.113.5"))
    _interface(t, cloud.router, "add", subnet_id=cloud.subnet["id"])
    _wait_for_group(t, cloud.network)


def _wait_for_group(t, network):
    t.nbctl("--timeout=25", "wait-until", "HA_Chassis_Group", f"neutron-{network['id']}")


def _gateways(t, cloud):
    router = cloud.router
    t.update("routers", router, external_gateway_info=cloud.gateway("203.0.113.1"))
    _attach(t, cloud)
    t.rows("a gateway")
    ports = f"ports?device_id={router['id']}&device_owner=network:router_"
    t.wait_until(ports + "interface", status="ACTIVE")
    for role in ("interface", "gateway"):
        (port,) = t.request("GET", ports + role)
        t.delete("ports", port)
    cloud.first.claim(f"cr-lrp-{port['id']}")
    t.wait_until(f"ports/{port['id']}", status="ACTIVE", **{"binding:host_id": "gw-1"})
    t.rows("an active gateway")
    t.show("ports", port)
    t.update(
        "routers", router, external_gateway_info=cloud.gateway("203.0.113.5", enable_snat=False)
    )
    t.rows("no SNAT")
    t.update("routers", router, external_gateway_info={"network_id": cloud.public["id"]})
    t.update("networks", cloud.network, mtu=1400)
    t.update(
        "subnets",
        cloud.public_subnet,
        allocation_pools=[{"start": "203.0.113.2", "end": "203.0.113.99"}],
    )
    t.update("subnets", cloud.public_subnet, gateway_ip="203.0.113.254")
    t.rows("another next hop")
    t.update("networks", cloud.public, {"router:external": False})
    t.create("routers", availability_zone_hints=["moon"])


def _routes(t, cloud):
    router, path = cloud.router, f"routers/{cloud.router['id']}"

    def via(nexthop, destination="10.9.0.0/16"):
        return {"destination": destination, "nexthop": nexthop}

    for nexthop in ("10.7.0.1", "10.0.0.1", "10.0.0.9"):
        t.update("routers", router, routes=[via(nexthop)])
    t.request(
        "PUT", f"{path}/add_extraroutes", {"router": {"routes": [via("10.0.0.8"), via("10.0.0.9")]}}
    )
    t.rows("routes")
    _interface(t, router, "remove", subnet_id=cloud.subnet["id"])
    t.request(
        "PUT",
        f"{path}/remove_extraroutes",
        {"router": {"routes": [via("10.0.0.8"), via("10.0.0.7")]}},
    )
    t.update("routers", router, routes=[via("10.0.0.9", f"10.8.{n}.0/24") for n in range(31)])
    t.update("routers", router, routes=None)


def _floating_ips(t, cloud):
    one, two = (t.create("ports", cloud.inside, fixed_ips=at(f"10.0.0.{n}")) for n in (10, 11))
    both = t.create("ports", cloud.inside, fixed_ips=at("10.0.0.12", "10.0.0.13"))
    first = t.create("floatingips", cloud.outside, floating_ip_address="203.0.113.20")
    second = t.create(
        "floatingips", cloud.outside, floating_ip_address="203.0.113.21", port_id=two["id"]
    )
    t.request("GET", f"ports?device_id={first['id']}")
    t.request("GET", "floatingip-pools")
    for values in (
        {"floating_network_id": cloud.network["id"]},
        {"floating_ip_address": "203.0.113.20"},
        {"floating_ip_address": "198.51.100.1"},
        {"fixed_ip_address": "10.0.0.10"},
        {"port_id": MISSING},
    ):
        t.create("floatingips", {**cloud.outside, **values})
    for values in (
        {"port_id": two["id"]},
        {"port_id": both["id"]},
        {"port_id": one["id"], "fixed_ip_address": "10.0.0.99"},
        {"port_id": both["id"], "fixed_ip_address": "10.0.0.13"},
        {"port_id": one["id"]},
        {"description": "web"},
    ):
        t.update("floatingips", first, values)
    t.rows("floating IPs")
    t.show("floatingips", first)
    t.update("ports", one, fixed_ips=at("10.0.0.14"))
    t.update("routers", cloud.router, external_gateway_info={})
    _interface(t, cloud.router, "remove", subnet_id=cloud.subnet["id"])
    t.update("floatingips", first, {})
    t.delete("ports", two)
    t.show("floatingips", second)
    t.rows("idle floating IPs")
    for path, item in (
        ("floatingips", first),
        ("floatingips", second),
        ("floatingips", second),
        ("ports", one),
        ("ports", both),
    ):
        t.delete(path, item)


def _forwardings(t, cloud):
    port = t.create("ports", cloud.inside, fixed_ips=at("10.0.0.20"))
    floating_ip = t.create("floatingips", cloud.outside, floating_ip_address="203.0.113.22")
    path = f"floatingips/{floating_ip['id']}/port_forwardings"
    target = {"internal_port_id": port["id"], "internal_ip_address": "10.0.0.20", "protocol": "tcp"}
    ssh = t.create(path, target, external_port=2222, internal_port=22)
    t.create(path, target, external_port=8080, internal_port=80, description="web")
    span = t.create(
        path,
        target,
        protocol="udp",
        external_port_range="5000:5001",
        internal_port_range="6000:6001",
    )
    for values in (
        {"external_port": 2222, "internal_port": 23},
        {"external_port": 2223, "internal_port": 22},
        {"external_port": 0, "internal_port": 23},
        {"external_port_range": "1:3", "internal_port_range": "1:2"},
    ):
        t.create(path, target, **values)
    t.rows("port forwardings")
    t.update(path, ssh, external_port=2200)
    t.request("GET", path)
    t.show("floatingips", floating_ip)
    t.update("floatingips", floating_ip, port_id=port["id"])
    t.delete(path, span)
    t.show(path, span)
    t.rows("fewer port forwardings")
    t.delete("ports", port)
    t.show("floatingips", floating_ip)
    t.delete("floatingips", floating_ip)
    t.rows("no port forwardings")


def _hosting(t, cloud):
    second = t.chassis("gw-2", physnets=["public"], gateway=True, name="gw-2")
    hosts, body = f"routers/{cloud.router['id']}/l3-agents", {"router_id": cloud.router["id"]}
    t.wait_until("agents/gw-2/l3-routers", id=cloud.router["id"])
    t.rows("a standby")
    t.request("POST", "agents/gw-2/l3-routers", body)
    t.request("POST", "agents/nobody/l3-routers", body)
    for _ in range(2):
        t.request("DELETE", f"agents/gw-2/l3-routers/{cloud.router['id']}")
    t.request("PUT", f"agents/gw-1/l3-routers/{cloud.router['id']}", {"ha_chassis_priority": 100})
    for priority in (100, 40000, None):
        t.request("POST", "agents/gw-2/l3-routers", {**body, "ha_chassis_priority": priority})
    t.request("PUT", f"agents/gw-2/l3-routers/{cloud.router['id']}", {"ha_chassis_priority": 7})
    t.request("GET", hosts)
    t.request("GET", "agents/gw-2/l3-routers")
    t.request("PUT", "agents/gw-2", {"agent": {"admin_state_up": False}})
    t.request("PUT", "agents/gw-2", {"agent": {"description": "spare"}})
    for path in (
        "agents?host=gw-2",
        "agents/nobody",
        f"networks/{cloud.network['id']}/dhcp-agents",
    ):
        t.request("GET", path)
    second.reconfigure(zones=["north"])
    t.wait_until("availability_zones", name="north")
    t.request("GET", "availability_zones")
    t.delete("routers", t.create("routers", availability_zone_hints=["north"]))
    t.request("DELETE", "agents/gw-2")
    t.rows("no standby")


def _several(t, cloud):
    other = t.create("networks", {**provider("vlan", "public", 30), **EXTERNAL})
    subnet(t, other, "198.51.100.0/24", enable_dhcp=False)
    router = t.create("routers", enable_default_route_ecmp=True, enable_default_route_bfd=True)
    gateways = [
        cloud.gateway("203.0.113.7"),
        {"network_id": other["id"], "external_fixed_ips": at("198.51.100.7")},
    ]

    def act(verb, listed):
        t.request(
            "PUT",
            f"routers/{router['id']}/{verb}_external_gateways",
            {"router": {"external_gateways": listed}},
        )

    act("add", gateways)
    t.rows("two gateways")
    act("remove", gateways[:1])
    act("update", [])
    t.delete("routers", router)
    t.delete("networks", other)
    t.rows("their router is gone")


def _pinned(t, cloud):
    tunnelled = geneve_network(t, 5041, **EXTERNAL)
    subnet(t, tunnelled, "192.0.2.0/24", enable_dhcp=False)
    gateway = {"network_id": tunnelled["id"], "external_fixed_ips": at("192.0.2.7")}
    router = t.create("routers", external_gateway_info=gateway)
    t.rows("a pinned router")
    t.delete("routers", router)
    t.delete("networks", tunnelled)


def _flavors(t):
    t.request("GET", "service-providers")
    flavor = t.create("flavors", name="gold", service_type="L3_ROUTER_NAT")
    for values in ({}, {"driver": "nothing"}):
        t.create("service_profiles", values)
    profile = t.create("service_profiles", metainfo="{}")
    links = f"flavors/{flavor['id']}/service_profiles"
    for _ in range(2):
        t.create(links, id=profile["id"])
    t.show("flavors", flavor)
    t.show("service_profiles", profile)
    t.delete("service_profiles", profile)
    for path, item in (
        (links, profile),
        (links, profile),
        ("service_profiles", profile),
        ("flavors", flavor),
    ):
        t.delete(path, item)


def _topology(t, cloud):
    path = "auto-allocated-topology/fake_project_id"
    t.request("GET", f"{path}?fields=dry-run")
    t.update("networks", cloud.public, is_default=True)
    t.request("GET", f"{path}?fields=dry-run")
    t.create(
        "subnetpools", name="d", prefixes=["10.64.0.0/16"], default_prefixlen=26, is_default=True
    )
    for query in ("?fields=dry-run", "", ""):
        t.request("GET", path + query)
    t.request("GET", "subnets?name=auto_allocated_subnet_v4&fields=cidr")
    for method in ("GET", "DELETE", "GET"):
        t.request(
            method,
            path if method == "DELETE" else "routers?name=auto_allocated_router&fields=status",
        )

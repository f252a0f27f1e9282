"""The part of the scenario about pools, sharing, quotas, tags and routers."""

from harness.parity.builders import MISSING, at, geneve_network, provider, subnet

GUEST = "a" * 32


def play(t):
    parts = _pools, _scopes, _address_groups, _defaults, _grants, _quotas, _tags, _availability
    for part in (*parts, _service_types, _ranges, _routers):
        part(t)


def _from_pool(t, network, pool, **values):
    ids = {"network_id": network["id"], "subnetpool_id": pool["id"]}
    return t.create("subnets", {**ids, "ip_version": pool["ip_version"], **values})


def _pools(t):
    network, other = geneve_network(t, 5020), geneve_network(t, 5021)
    prefixes = ["10.1.0.0/24", "10.1.1.0/24", "10.2.0.0/26"]
    pool = t.create(
        "subnetpools", name="p", prefixes=prefixes, default_prefixlen=26, default_quota=300
    )
    six = t.create(
        "subnetpools", name="six", prefixes=["fd00:10::/48"], is_default=True, shared=True
    )
    t.show("subnetpools", pool)
    for values in (
        {"prefixes": []},
        {"prefixes": ["10.0.0.0/8", "fd00::/8"]},
        {"prefixes": ["ten"]},
        {"prefixes": ["10.0.0.0/8"], "name": ""},
        {"prefixes": ["10.0.0.0/8"], "min_prefixlen": 24, "max_prefixlen": 16},
        {"prefixes": ["10.0.0.0/8"], "min_prefixlen": 24, "default_prefixlen": 16},
        {"prefixes": ["10.0.0.0/8"], "max_prefixlen": 24, "default_prefixlen": 28},
        {"prefixes": ["fd00::/8"], "is_default": True},
        {"prefixes": ["10.0.0.0/8"], "address_scope_id": MISSING},
    ):
        t.create("subnetpools", {"name": "bad", **values})
    _from_pool(t, network, pool)
    _from_pool(t, network, pool, prefixlen=28, gateway_ip=None)
    _from_pool(t, network, pool, cidr="10.1.1.0/25")
    t.create("subnets", network_id=network["id"], ip_version=6, use_default_subnetpool=True)
    for values in (
        {"cidr": "10.1.1.0/28"},
        {"cidr": "10.9.0.0/28"},
        {"prefixlen": 24},
        {"prefixlen": 4},
        {"prefixlen": 28, "cidr": "10.1.0.64/28"},
        {"use_default_subnetpool": True},
        {"ip_version": 6},
        {"subnetpool_id": MISSING},
        {"allocation_pools": [{"start": "10.1.0.66", "end": "10.1.0.70"}]},
    ):
        _from_pool(t, other, pool, **values)
    t.create("subnets", network_id=other["id"], ip_version=4, use_default_subnetpool=True)
    subnet(t, network, "10.7.0.0/24")
    t.update("subnetpools", pool, prefixes=["10.1.0.0/24"])
    t.update("subnetpools", pool, name="q", max_prefixlen=29, prefixes=[*prefixes, "10.3.0.0/24"])
    path = f"subnetpools/{pool['id']}"
    t.request("PUT", f"{path}/add_prefixes", {"prefixes": ["10.3.1.0/24"]})
    t.request("PUT", f"{path}/add_prefixes", {"prefixes": ["fd00::/64"]})
    t.request("PUT", f"{path}/remove_prefixes", {"prefixes": ["10.3.0.128/25"]})
    t.request("PUT", f"{path}/remove_prefixes", {"prefixes": ["10.1.1.0/24"]})
    stray = subnet(t, other, "10.8.0.0/24")
    t.request("PUT", f"{path}/onboard_network_subnets", {"network_id": other["id"]})
    t.request("GET", f"subnets/{stray['id']}?fields=subnetpool_id")
    t.request("GET", f"{path}?fields=prefixes")
    t.delete("subnetpools", pool)
    for path, item in (
        ("networks", network),
        ("networks", other),
        ("subnetpools", pool),
        ("subnetpools", six),
    ):
        t.delete(path, item)


def _scopes(t):
    scope = t.create("address-scopes", name="s", ip_version=4)
    six = t.create("address-scopes", ip_version=6, shared=True)
    t.update("address-scopes", scope, name="t", shared=True)
    t.update("address-scopes", scope, shared=False)
    inside = {"name": "p", "address_scope_id": scope["id"], "default_prefixlen": 24}
    pool = t.create("subnetpools", inside, prefixes=["10.1.0.0/16"])
    t.create("subnetpools", inside, prefixes=["10.1.2.0/24"])
    t.create("subnetpools", inside, prefixes=["10.2.0.0/16"], address_scope_id=six["id"])
    sibling = t.create("subnetpools", inside, prefixes=["10.2.0.0/16"])
    outside = t.create("subnetpools", inside, prefixes=["10.3.0.0/16"], address_scope_id=None)
    network = geneve_network(t, 5022)
    for each in (pool, sibling, outside):
        _from_pool(t, network, each)
    t.show("networks", network)
    port = t.create("ports", network_id=network["id"], fixed_ips=at("10.1.0.10"))
    t.rows("a scope")
    t.update("subnetpools", pool, address_scope_id=six["id"])
    t.delete("address-scopes", scope)
    t.delete("ports", port)
    t.delete("networks", network)
    for each in (pool, sibling, outside):
        t.delete("subnetpools", each)
    for each in (scope, six, scope):
        t.delete("address-scopes", each)


def _address_groups(t):
    group = t.create(
        "address-groups", name="a", addresses=["10.0.0.1/32", "10.1.0.9/24", "fd00::/64"]
    )
    empty = t.create("address-groups")
    t.create("address-groups", addresses=["ten"])
    path = f"address-groups/{group['id']}"
    t.update("address-groups", group, name="b")
    for action, address in (
        ("add", "10.2.0.0/16"),
        ("add", "10.2.0.0/16"),
        ("remove", "10.9.0.0/16"),
    ):
        t.request("PUT", f"{path}/{action}_addresses", {"addresses": [address]})
    t.request("PUT", f"{path}/remove_addresses", {"addresses": ["10.0.0.1/32"]})
    web = t.create("security-groups", name="web")
    rule = {"security_group_id": web["id"], "direction": "ingress"}
    t.create("security-group-rules", rule, remote_address_group_id=group["id"])
    t.create("security-group-rules", rule, remote_address_group_id=MISSING)
    t.rows("address groups")
    t.delete("address-groups", group)
    t.delete("security-groups", web)
    for each in (group, empty, empty):
        t.delete("address-groups", each)
    t.rows("no address groups")


def _defaults(t):
    path = "default-security-group-rules"
    t.request("GET", path)
    ssh = {"direction": "ingress", "protocol": "tcp", "port_range_min": 22, "port_range_max": 22}
    everywhere = {"used_in_default_sg": True, "used_in_non_default_sg": True}
    template = t.create(path, {**ssh, **everywhere}, remote_group_id="PARENT")
    t.create(path, {**ssh, **everywhere}, remote_group_id="PARENT")
    t.create(path, {**ssh, **everywhere}, protocol=None)
    group = t.create("security-groups", name="templated")
    t.delete("security-groups", group)
    for _ in range(2):
        t.delete(path, template)


def _grants(t):
    network = geneve_network(t, 5023)
    grant = {"object_type": "network", "object_id": network["id"], "action": "access_as_shared"}
    shared = t.create("rbac-policies", grant, target_tenant=GUEST)
    for values in (
        {},
        {"action": "own"},
        {"object_type": "router"},
        {"object_type": "security_group"},
    ):
        t.create("rbac-policies", {**grant, **values}, target_tenant=GUEST)
    port = t.create("ports", network_id=network["id"], project_id=GUEST, security_groups=[])
    t.label(t.request("GET", "security-groups?project_id=" + GUEST)[0]["id"], "guest's group")
    t.delete("rbac-policies", shared)
    t.update("rbac-policies", shared, target_tenant="b" * 32)
    t.update("networks", network, shared=True)
    t.update("rbac-policies", shared, target_tenant="b" * 32)
    t.update("networks", network, shared=False)
    external = t.create("rbac-policies", grant, action="access_as_external", target_tenant=GUEST)
    t.request("GET", f"networks/{network['id']}?fields=router:external&fields=shared")
    t.request("GET", f"rbac-policies?object_id={network['id']}")
    t.delete("rbac-policies", external)
    t.request("GET", f"networks/{network['id']}?fields=router:external")
    t.delete("ports", port)
    t.delete("networks", network)
    t.show("rbac-policies", external)


def _quotas(t):
    def put(**limits):
        t.request("PUT", "quotas/thrifty", {"quota": limits})

    put(network=1, port="7")
    first = geneve_network(t, 5024, project_id="thrifty")
    t.label(t.request("GET", "security-groups?project_id=thrifty")[0]["id"], "thrifty's group")
    geneve_network(t, 5025, project_id="thrifty")
    put(network=0)
    put(network=0, force=True)
    put(network=-2)
    put(castle=1)
    for path in ("quotas", "quotas/thrifty/details", "quotas/thrifty/default", "quotas/tenant"):
        t.request("GET", path)
    t.request("DELETE", "quotas/thrifty")
    t.request("GET", "quotas/thrifty")
    t.delete("networks", first)


def _tags(t):
    network = geneve_network(t, 5026)
    path = f"networks/{network['id']}/tags"
    for method, suffix, body in (
        ("PUT", "", {"tags": ["red", "blue"]}),
        ("PUT", "/green", None),
        ("PUT", "/green", None),
        ("POST", "", {"tags": ["red", "white"]}),
        ("GET", "/green", None),
        ("GET", "/pink", None),
        ("DELETE", "/blue", None),
        ("DELETE", "/blue", None),
        ("GET", "", None),
        ("PUT", "", {"tags": ["a", "a"]}),
        ("PUT", "", {"colours": []}),
    ):
        t.request(method, path + suffix, body)
    for query in (
        "tags=red,green",
        "tags=red,pink",
        "tags-any=red,pink",
        "not-tags=red,pink",
        "not-tags-any=red",
    ):
        t.request("GET", f"networks?id={network['id']}&fields=tags&{query}")
    t.request("DELETE", path)
    t.request("GET", f"networks/{network['id']}?fields=tags")
    t.delete("networks", network)


def _availability(t):
    network = geneve_network(t, 5027, name="counted")
    subnet(t, network, "10.0.0.0/24", allocation_pools=[{"start": "10.0.0.10", "end": "10.0.0.19"}])
    subnet(t, network, "fd00:5::/64", name="six")
    port = t.create("ports", network_id=network["id"], fixed_ips=at("10.0.0.99"))
    path = "network-ip-availabilities"
    for query in (
        f"/{network['id']}",
        f"/{MISSING}",
        "?network_name=counted",
        "?network_name=counted&ip_version=6",
    ):
        t.request("GET", path + query)
    t.delete("ports", port)
    t.delete("networks", network)


def _service_types(t):
    network = geneve_network(t, 5028)
    only = lambda address: [{"start": address, "end": address}]  # noqa: E731
    quiet = {"enable_dhcp": False}
    subnet(
        t,
        network,
        "10.0.0.0/24",
        **quiet,
        service_types=["compute:a"],
        allocation_pools=only("10.0.0.5"),
    )
    subnet(t, network, "10.9.0.0/24", service_types=["painter"])
    here = {"network_id": network["id"]}
    t.create("ports", here, device_owner="compute:b")
    subnet(t, network, "10.1.0.0/24", **quiet, allocation_pools=only("10.1.0.5"))
    ports = [t.create("ports", here, device_owner="compute:a") for _ in range(3)]
    for port in ports[:2]:
        t.delete("ports", port)
    t.delete("networks", network)


def _ranges(t):
    path, geneve = "network_segment_ranges", {"network_type": "geneve", "name": "r"}
    t.request("GET", f"{path}?physical_network=foo")
    own = t.create(
        path, geneve, minimum=7000, maximum=7000, shared=False, project_id="fake_project_id"
    )
    shared = t.create(path, network_type="vlan", physical_network="foo", minimum=20, maximum=22)
    t.create(path, geneve, minimum=6990, maximum=7010)
    t.create(path, geneve, minimum=1, maximum=2, network_type="vxlan")
    network = t.create("networks")
    t.update(path, own, maximum=7002, name="wider")
    t.update(path, own, minimum=7001)
    t.delete(path, own)
    t.delete("networks", network)
    for each in (own, shared, own):
        t.delete(path, each)


def _routers(t):
    network, public = (
        geneve_network(t, 5029),
        t.create("networks", {**provider("flat", "public"), "router:external": True}),
    )
    v4, bare = subnet(t, network, "10.0.0.0/24"), subnet(t, network, "10.1.0.0/24", gateway_ip=None)
    modes = {"ipv6_address_mode": "slaac", "ipv6_ra_mode": "slaac"}
    v6, more = (
        subnet(t, network, "fd00:1::/64", **modes),
        subnet(t, network, "fd00:2::/64", **modes),
    )
    router = t.create("routers", name="r")

    def act(action, **body):
        return t.request("PUT", f"routers/{router['id']}/{action}_router_interface", body)

    port = t.create("ports", network_id=network["id"], fixed_ips=at("10.1.0.9"))
    for body in ({}, {"subnet_id": bare["id"]}, {"port_id": MISSING}):
        act("add", **body)
    for each in (v4, v4, v6, more):
        act("add", subnet_id=each["id"])
    t.delete("routers", router)
    t.delete("subnets", v6)
    t.update("subnets", v4, gateway_ip="10.0.1.1")
    act("remove", subnet_id=bare["id"])
    act("remove", port_id=port["id"])
    t.delete("ports", port)
    act("remove", subnet_id=more["id"])
    t.rows("a router")
    t.update("routers", router, external_gateway_info={"network_id": network["id"]})
    for each in (v4, v6):
        act("remove", subnet_id=each["id"])
    for path, item in ("routers", router), ("networks", network), ("networks", public):
        t.delete(path, item)
    t.rows("no router")

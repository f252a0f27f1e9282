"""The scenario about bindings, kinds of port, trunks and routed networks."""

from harness.parity.builders import MISSING, at, geneve_network, provider, subnet

SERVICE = {"X-Roles": "admin,service,member,reader"}
SERVER = {"device_owner": "compute:nova", "device_id": "server"}


def play(t):
    network = geneve_network(t, 5100)
    subnet(t, network, "10.0.0.0/24")
    for host in ("a", "b"):
        t.chassis(host, physnets=[f"rack-{host}"], name=host)
    for part in (_small_fields, _bindings, _virtual, _offloaded, _trunks, _external):
        part(t, {"network_id": network["id"]})
    _routed(t)
    _tagged_networks(t)


def _port(t, inside, last, values=None, **more):
    body = {"port": {**inside, "fixed_ips": at(f"10.0.0.{last}"), **(values or {}), **more}}
    return t.request("POST", "ports", body, SERVICE)


def _put(t, port, values=None, **more):
    return t.request("PUT", f"ports/{port['id']}", {"port": {**(values or {}), **more}}, SERVICE)


def _small_fields(t, inside):
    fields = {"trusted": True, "device_profile": "fpga", "numa_affinity_policy": "socket"}
    port = _port(
        t, inside, 5, fields, propagate_uplink_status=False, hardware_offload_type="switchdev"
    )
    _put(t, port, {"binding:host_id": "a"}, trusted=False, propagate_uplink_status=True)
    _put(t, port, numa_affinity_policy="legacy")
    _put(t, port, device_profile="other")
    t.show("ports", port)
    _port(t, inside, 6, hardware_offload_type="other")
    _port(t, inside, 6, numa_affinity_policy="other")
    t.delete("ports", port)


def _bindings(t, inside):
    port, plain = _port(t, inside, 10, {"binding:host_id": "a"}, **SERVER), _port(t, inside, 11)
    path = f"ports/{port['id']}/bindings"

    def call(method, suffix="", **binding):
        t.request(method, path + suffix, {"binding": binding} if binding else None, SERVICE)

    t.request("GET", f"ports/{plain['id']}/bindings")
    t.request("GET", f"ports/{MISSING}/bindings")
    call("POST", host="a")
    call("POST", host="b", profile={"x": 1})
    call("GET", "?status=INACTIVE")
    call("GET", "/b")
    call("GET", "/c")
    call("PUT", "/b", profile={"x": 2})
    call("PUT", "/a/activate")
    call("PUT", "/c/activate")
    _put(t, port, {"binding:profile": {"migrating_to": "b"}})
    _put(t, port, name="moving")
    call("PUT", "/b/activate")
    call("GET")
    call("DELETE", "/a")
    t.show("ports", port)
    t.rows("after a migration")
    for each in (port, plain):
        t.delete("ports", each)


def _virtual(t, inside):
    vip, pairs = _port(t, inside, 20), at("10.0.0.20", "10.0.0.23")
    parents = [_port(t, inside, last, allowed_address_pairs=pairs) for last in (21, 22)]
    later = _port(t, inside, 23)
    t.rows("virtual ports")
    _put(t, vip, {"binding:host_id": "a"}, **SERVER)
    _put(t, parents[0], allowed_address_pairs=at("10.0.0.2"))
    _put(t, parents[0], allowed_address_pairs=[])
    t.rows("one parent")
    for port in (later, vip, *parents):
        t.delete("ports", port)


def _offloaded(t, inside):
    t.chassis("dpdk", name="dpdk", has_dpdk=True)
    t.chassis("card", name="card", options=["card-serial-number=X1"])
    pci = {"pci_vendor_info": "15b3:1018", "pci_slot": "0000:03:00.2", "physical_network": None}
    remote = {**pci, "card_serial_number": "X1", "pf_mac_address": "02:00:00:00:00:01", "vf_num": 3}
    ports = [
        _port(
            t,
            inside,
            30 + n,
            {"binding:host_id": host, "binding:vnic_type": type_, "binding:profile": profile},
        )
        for n, (host, type_, profile) in enumerate(
            [
                ("dpdk", "normal", {}),
                ("a", "virtio-forwarder", {}),
                ("a", "vdpa", {}),
                ("a", "direct", {**pci, "capabilities": ["switchdev"]}),
                ("compute", "remote-managed", remote),
                ("a", "smart-nic", {}),
                ("", "normal", {"vtep-physical-switch": "p", "vtep-logical-switch": "l"}),
            ]
        )
    ]
    t.rows("offloaded ports")
    for port in ports:
        t.delete("ports", port)


def _trunks(t, inside):
    parent, first, second = (_port(t, inside, last) for last in (40, 41, 42))
    used = _port(t, inside, 43, **SERVER)
    vlan = t.create("networks", provider("vlan", "foo", 9), mtu=1400)
    inheriting, large = (
        t.create("ports", network_id=n["id"])
        for n in (vlan, t.create("networks", provider("vlan", "foo", 8)))
    )

    def tagged(port, tag, type_="vlan"):
        return {"port_id": port["id"], "segmentation_type": type_, "segmentation_id": tag}

    def act(verb, *subports):
        t.request("PUT", f"trunks/{trunk['id']}/{verb}_subports", {"sub_ports": subports})

    trunk = t.create("trunks", name="t", port_id=parent["id"], sub_ports=[tagged(first, 100)])
    for port in (parent, first, {"id": MISSING}):
        t.create("trunks", port_id=port["id"])
    for bad in (
        tagged(second, 100),
        tagged(second, 4095),
        tagged(second, 5, "gre"),
        tagged(used, 5),
        tagged(parent, 5),
        tagged(large, 5),
    ):
        act("add", bad)
    act("add", {"port_id": second["id"]})
    act("add", tagged(second, 101), {"port_id": inheriting["id"], "segmentation_type": "inherit"})
    t.request("GET", f"trunks/{trunk['id']}/get_subports")
    for port in (parent, first):
        t.show("ports", port)
        t.delete("ports", port)
    t.rows("a trunk")
    act("remove", {"port_id": used["id"]})
    act("remove", {"port_id": second["id"]})
    t.show("ports", second)
    t.update("trunks", trunk, admin_state_up=False)
    act("remove", {"port_id": first["id"]})
    t.delete("trunks", trunk)
    t.update("trunks", trunk, admin_state_up=True)
    t.request("GET", "trunks")
    t.delete("trunks", trunk)
    t.show("trunks", trunk)
    t.rows("no trunk")


def _external(t, inside):
    t.chassis("gw", gateway=True, name="gw")
    t.wait_until("agents/gw", alive=True)
    options = [
        {"opt_name": "tag:!ipxe,67", "opt_value": "undionly.kpxe"},
        {"opt_name": "tag:ipxe,67", "opt_value": "http://192.0.2.1/boot.ipxe"},
    ]
    _port(t, inside, 50, {"binding:vnic_type": "baremetal"}, extra_dhcp_opts=options)
    _port(t, inside, 51, {"binding:vnic_type": "direct", "binding:host_id": "a"})
    t.rows("external ports")
    t.chassis("ext", name="ext", options=["enable-chassis-as-extport-host"])
    t.wait_until("agents/ext", alive=True)
    other = geneve_network(t, 5101)
    t.create("ports", {"binding:vnic_type": "macvtap"}, network_id=other["id"])
    t.rows("an external port on hosts of its own")


def _routed(t):
    network = t.create("networks", provider("flat", "rack-a"))
    inside = {"network_id": network["id"]}
    (first,) = t.request("GET", f"segments?network_id={network['id']}")
    t.label(first["id"], "segment")
    second = t.create("segments", inside, network_type="flat", physical_network="rack-b", name="b")
    t.create("segments", inside, network_type="flat", physical_network="rack-b")
    t.create("segments", network_id=MISSING, network_type="geneve")
    t.update("segments", second, name="rack b", description="d")
    t.request("GET", f"segments/{second['id']}/tags")
    a = subnet(t, network, "10.1.0.0/24", segment_id=first["id"])
    subnet(t, network, "10.3.0.0/24")
    b = subnet(t, network, "10.2.0.0/24", segment_id=second["id"], gateway_ip="10.2.0.1")
    t.update("subnets", a, segment_id=second["id"])
    t.update(
        "subnets",
        a,
        gateway_ip="10.1.0.254",
        allocation_pools=[{"start": "10.1.0.2", "end": "10.1.0.3"}],
    )
    t.update("subnets", b, allocation_pools=[{"start": "10.2.0.2", "end": "10.2.0.3"}])
    t.show("networks", network)
    deferred = t.create("ports", inside)
    t.create("ports", inside, fixed_ips=at("10.1.0.9", "10.2.0.9"))
    t.create("ports", {"binding:host_id": "gw"}, **inside)
    _put(t, deferred, {"binding:host_id": "b"})
    t.show("ports", deferred)
    _put(t, deferred, {"binding:host_id": "a"})
    t.create("ports", {"binding:host_id": "a"}, **inside)
    t.rows("a routed network")
    t.delete("segments", second)
    t.delete("ports", deferred)
    t.delete("subnets", b)
    t.show("subnets", a)
    t.delete("segments", second)
    t.show("segments", second)
    t.rows("one segment")
    late = t.create("networks", provider("flat", "late"))
    (only,) = t.request("GET", f"segments?network_id={late['id']}")
    t.label(only["id"], "segment")
    plain = subnet(t, late, "10.4.0.0/24", enable_dhcp=False)
    t.update("subnets", plain, segment_id=first["id"])
    t.update("subnets", plain, segment_id=only["id"])
    t.delete("subnets", plain)
    t.delete("segments", only)
    t.show("networks", late)
    t.delete("networks", late)


def _tagged_networks(t):
    geneve_network(t, 5102, vlan_transparent=True)
    geneve_network(t, 5103, qinq=True)
    t.create("networks", provider("flat", "other"), vlan_transparent=True)
    t.create("networks", provider("vlan", "foo", 3), vlan_transparent=True, qinq=True)
    t.create("networks", provider("vlan", "foo", 3), qinq=True)
    t.rows("networks that carry tags")

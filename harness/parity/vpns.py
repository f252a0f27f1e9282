"""The scenarios about VPNs and BGP speakers. Their Neutron needs both plug-ins."""

from harness import vpn
from harness.parity.builders import MISSING, at, geneve_network, provider, subnet

_SPEAKERS, _PEERS = "bgp-speakers", "bgp-peers"


def _routed(t, pools=({}, {})):
    public = t.create("networks", provider("flat", "public"), **{"router:external": True})
    subnet(
        t,
        public,
        "203.0.113.0/24",
        enable_dhcp=False,
        allocation_pools=[{"start": "203.0.113.9", "end": "203.0.113.12"}],
        **pools[0],
    )
    network = geneve_network(t, 5400)
    inner = subnet(t, network, "10.1.0.0/24", **pools[1])
    router = t.create(
        "routers",
        external_gateway_info={"network_id": public["id"], "external_fixed_ips": at("203.0.113.5")},
    )
    t.request("PUT", f"routers/{router['id']}/add_router_interface", {"subnet_id": inner["id"]})
    return public, network, inner, router


def _policies(t):
    ike = t.create(vpn.IKE_POLICIES, name="ike", auth_algorithm="sha256")
    t.update(vpn.IKE_POLICIES, ike, lifetime={"value": 120}, encryption_algorithm="aes-256-ctr")
    ipsec = t.create(
        vpn.IPSEC_POLICIES,
        auth_algorithm="sha256",
        pfs="group19",
        lifetime={"units": "seconds", "value": 90},
    )
    t.create(vpn.IKE_POLICIES, ike_version="v3")
    t.create(vpn.IPSEC_POLICIES, lifetime={"value": 59})
    t.show(vpn.IPSEC_POLICIES, {"id": MISSING})
    return {"ikepolicy_id": ike["id"], "ipsecpolicy_id": ipsec["id"]}


def _groups(t, inner):
    for type_, endpoints in (
        ("cidr", ["nowhere"]),
        ("cidr", ["10.9.0.0/24"] * 2),
        ("subnet", ["10.9.0.0/24"]),
        ("subnet", [MISSING]),
    ):
        t.create(vpn.GROUPS, type=type_, endpoints=endpoints)
    local = t.create(vpn.GROUPS, type="subnet", endpoints=inner["id"])
    return local, t.create(vpn.GROUPS, type="cidr", endpoints=["10.8.0.0/24", "10.9.0.0/24"])


def play(t):
    vpn.register_agent(
        t.chassis("gw-1", physnets=["public"], gateway=True, name="gw-1"),
        "11111111-1111-4111-8111-111111111111",
    )
    t.wait_until("agents?agent_type=VPN+Agent", alive=True)
    public, _, inner, router = _routed(t)
    # Each of these leaves one address fewer to chance.
    for address in ("203.0.113.10", "203.0.113.11", "203.0.113.12"):
        t.create("ports", network_id=public["id"], fixed_ips=at(address))
    policies, (local, peer) = _policies(t), _groups(t, inner)
    t.create(vpn.SERVICES, router_id=t.create("routers")["id"])
    t.create(vpn.SERVICES, router_id=router["id"], subnet_id=MISSING)
    plain = t.create(vpn.SERVICES, router_id=router["id"], subnet_id=inner["id"])
    grouped = t.create(vpn.SERVICES, router_id=router["id"])
    t.show(vpn.SERVICES, plain)

    base = {**policies, "peer_address": "198.51.100.7", "peer_id": "peer", "psk": "key"}
    old = {**base, "vpnservice_id": plain["id"], "peer_cidrs": ["10.7.0.0/24"]}
    new = {
        **base,
        "vpnservice_id": grouped["id"],
        "local_ep_group_id": local["id"],
        "peer_ep_group_id": peer["id"],
    }
    for values in (
        {**old, "peer_cidrs": []},
        {**old, "peer_cidrs": ["10.7.0.0/24", "fd00::/64"]},
        {**old, "peer_cidrs": ["fd00::/64"]},
        {**old, "local_ep_group_id": local["id"]},
        {**old, "mtu": 63},
        {**old, "dpd": {"interval": 200}},
        {**old, "peer_id": "a b"},
        {**old, "peer_address": "2001:db8::7"},
        {**old, "ikepolicy_id": MISSING},
        {**new, "peer_cidrs": ["10.7.0.0/24"]},
        {**new, "peer_ep_group_id": None},
        {**new, "peer_ep_group_id": local["id"]},
    ):
        t.create(vpn.CONNECTIONS, values)
    connections = [t.create(vpn.CONNECTIONS, values) for values in (old, new)]
    t.request("GET", f"routers/{router['id']}?fields=routes")
    t.request("GET", f"routers/{router['id']}/vpn-agents?fields=host")
    t.rows("with connections")

    t.delete(vpn.SERVICES, plain)
    t.delete(vpn.GROUPS, peer)
    t.update(vpn.IKE_POLICIES, {"id": policies["ikepolicy_id"]}, name="used")
    for path, items in (vpn.CONNECTIONS, connections), (vpn.SERVICES, (plain, grouped)):
        for item in items:
            t.delete(path, item)
    t.rows("without VPNs")


def play_speakers(t):
    scope = t.create("address-scopes", ip_version=4)
    pool = t.create(
        "subnetpools",
        name="p",
        prefixes=["10.0.0.0/8", "203.0.113.0/24"],
        address_scope_id=scope["id"],
    )
    public, network, _, _ = _routed(t, [{"subnetpool_id": pool["id"]}] * 2)
    port = t.create("ports", network_id=network["id"], fixed_ips=at("10.1.0.9"))
    t.create(
        "floatingips",
        floating_network_id=public["id"],
        floating_ip_address="203.0.113.7",
        port_id=port["id"],
    )

    speaker = t.create(_SPEAKERS, local_as=4200000000, ip_version=4)
    t.create(_SPEAKERS, local_as=2**32, ip_version=4)
    plain = {"peer_ip": "192.0.2.1", "remote_as": 64512, "auth_type": "none"}
    peer, twin = (
        t.create(_PEERS, plain),
        t.create(_PEERS, plain, auth_type="md5", password="secret"),
    )
    t.create(_PEERS, plain, auth_type="md5")
    t.update(_PEERS, peer, password="secret")
    t.update(_PEERS, twin, password="other")
    path = f"{_SPEAKERS}/{speaker['id']}"
    for action, body in (
        *(("add_bgp_peer", {"bgp_peer_id": each}) for each in (peer["id"], twin["id"], MISSING)),
        ("add_bgp_peer", {}),
        ("remove_bgp_peer", {"bgp_peer_id": twin["id"]}),
        ("remove_gateway_network", {"network_id": public["id"]}),
        ("add_gateway_network", {"network_id": public["id"]}),
    ):
        t.request("PUT", f"{path}/{action}", body)
    t.show(_SPEAKERS, speaker)
    t.request("GET", f"{path}/get_advertised_routes")
    t.update(_SPEAKERS, speaker, advertise_floating_ip_host_routes=False)
    t.request("GET", f"{path}/get_advertised_routes")
    t.request("GET", f"{path}/bgp-dragents")
    t.delete(_PEERS, peer)
    t.show(_SPEAKERS, speaker)
    t.delete(_SPEAKERS, speaker)
    t.show(_SPEAKERS, speaker)

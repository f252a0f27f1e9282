import random
from concurrent.futures import ThreadPoolExecutor
from ipaddress import ip_address

from harness.project import Project, addresses, refusal


def test_a_freed_address_is_reused_last(project):
    network = project.network("10.0.0.0/29")
    first = project.port(network)
    project.delete(f"ports/{first['id']}")
    taken = [addresses(project.port(network))[0] for _ in range(4)]
    assert taken == ["10.0.0.4", "10.0.0.5", "10.0.0.6", "10.0.0.3"]
    assert refusal(project.port, network).type == "IpAddressGenerationFailure"


def test_a_full_subnet_passes_on_to_the_next(project):
    network = project.network("10.0.0.0/30", "10.0.1.0/24")
    assert addresses(project.port(network)) == ["10.0.1.3"]


def test_the_top_of_the_address_space_is_usable(project):
    network = project.network()
    last = "feff:ffff:ffff:ffff:ffff:ffff:ffff:ffff"
    project.subnet(network, "feff::/16", allocation_pools=[{"start": last, "end": last}])
    port = project.port(network)
    assert addresses(port) == [last]
    project.delete(f"ports/{port['id']}")
    assert addresses(project.port(network)) == [last]


def test_after_any_history_exactly_the_unused_part_of_the_pools_is_free(project):
    rng, network, held = random.Random(7), project.network(), {}
    subnet = project.subnet(network, "10.0.0.0/27", enable_dhcp=False)
    pool = range(2, 31)
    for _ in range(150):
        action, wanted = rng.random(), rng.randrange(1, 31)
        if action < 0.1:
            pool = range(rng.randrange(2, 12), rng.randrange(15, 31))
            edges = pool[0], pool[2], pool[3], pool[-1]
            a, b, c, d = (f"10.0.0.{edge}" for edge in edges)
            pools = [{"start": a, "end": b}, {"start": c, "end": d}]
            project.update(f"subnets/{subnet['id']}", allocation_pools=pools)
        elif action < 0.4 and set(pool) - held.keys():
            port = project.port(network)
            number = int(ip_address(addresses(port)[0])) % 256
            assert number in set(pool) - held.keys()
            held[number] = port["id"]
        elif wanted in held:
            project.delete(f"ports/{held.pop(wanted)}")
        else:
            held[wanted] = project.port(network, fixed_ips=[{"ip_address": f"10.0.0.{wanted}"}])[
                "id"
            ]
    free = set(pool) - held.keys()
    assert {addresses(project.port(network))[0] for _ in free} == {f"10.0.0.{n}" for n in free}
    assert refusal(project.port, network).status == 409


def test_parallel_creates_fill_a_pool_exactly(lab, project):
    network = project.network("10.0.0.0/26")

    def create(_):
        with Project(lab, project.id) as client:
            return client.request("POST", "ports", {"port": {"network_id": network["id"]}})

    with ThreadPoolExecutor(8) as threads:
        replies = list(threads.map(create, range(70)))
    ports = [reply.body["port"] for reply in replies if reply.status == 201]
    assert sorted(reply.status for reply in replies) == [201] * 60 + [409] * 10
    assert len({addresses(port)[0] for port in ports}) == 60
    assert len({port["mac_address"] for port in ports}) == 60


def test_an_automatic_address_follows_the_mac(project):
    network = project.network()
    project.subnet(network, "fd00::/64", ipv6_address_mode="slaac")
    port = project.port(network, mac_address="02:00:00:00:00:01")
    assert addresses(port) == ["fd00::ff:fe00:1"]
    changed = project.update(f"ports/{port['id']}", mac_address="02:00:00:00:00:02")
    assert addresses(changed) == ["fd00::ff:fe00:2"]


def test_segment_ids_are_unique_until_their_range_is_used_up(own_lab):
    own_lab.start_server({"ml2_type_geneve": {"vni_ranges": "10:29"}})
    networks = [own_lab.api.create("networks") for _ in range(20)]
    assert {network["provider:segmentation_id"] for network in networks} == set(range(10, 30))
    assert refusal(own_lab.api.create, "networks").type == "NoNetworkAvailable"
    own_lab.api.delete(f"networks/{networks[3]['id']}")
    again = own_lab.api.create("networks")
    assert again["provider:segmentation_id"] == networks[3]["provider:segmentation_id"]


def test_random_macs_that_clash_are_drawn_again(own_lab):
    own_lab.start_server(
        {"DEFAULT": {"base_mac": "fa:16:3e:01:00:00"}, "quotas": {"quota_port": -1}}
    )
    # Only the rows matter, and it would recompute them for seconds.
    own_lab.central.northd.kill()
    with Project(own_lab) as project:
        # Of 65,536 MACs, 800 all but surely hold a pair.
        wanted = [{"network_id": project.network()["id"], "port_security_enabled": False}] * 800
        macs = {port["mac_address"] for port in project.call("POST", "ports", {"ports": wanted})}
    assert len(macs) == 800
    assert {mac[:11] for mac in macs} == {"fa:16:3e:01"}

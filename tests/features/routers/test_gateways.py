"""Scheduling, against chassis that come, go and change."""

import random
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import pytest

from deuteron.lab.hosts import PHYSNET
from deuteron.lab.processes import wait_for
from harness import northbound as nb
from harness.chassis import FakeChassis
from harness.command import deuteron, deuteron_json
from harness.project import Project

UNPLACED = "No gateway chassis has"


@pytest.fixture
def project(own_lab, request):
    config = {
        "DEFAULT": {"api_workers": 2},
        "quotas": {"quota_router": -1},
        "deuteron": {"chassis_grace": 0.2},
    }
    own_lab.start_server({**config, **getattr(request, "param", {})})
    with Project(own_lab) as project:
        project.public = project.public_network()
        yield project


def add_gateways(lab, *names, zones=(), physnets=(PHYSNET,)):
    sb = lab.central.sb.remote
    return [FakeChassis(lab.ovn, sb, n, physnets, gateway=True, zones=zones, name=n) for n in names]


def known(lab, count):
    wait_for("the hosts", lambda: len(deuteron_json(lab, "gateways", "list")["hosts"]) == count)


def lists(lab):
    """By the id of each router or network: its chassis in NB, best first."""
    found = nb.dump(lab.ovn, lab.central.nb.remote, ["HA_Chassis_Group", "HA_Chassis"])
    members = {row["_uuid"]: (-row["priority"], row["chassis_name"]) for row in found["HA_Chassis"]}
    return {
        group["name"].removeprefix("neutron-"): [
            name for _, name in sorted(map(members.get, nb.as_list(group["ha_chassis"])))
        ]
        for group in found["HA_Chassis_Group"]
    }


def pin(lab, router):
    return nb.rows(lab, "Logical_Router", name=f"neutron-{router['id']}")[0]["options"].get(
        "chassis"
    )


@pytest.mark.warns(UNPLACED)
def test_a_router_without_a_candidate_says_so_and_is_scheduled_when_one_appears(own_lab, project):
    add_gateways(own_lab, "elsewhere", physnets=["other"])
    router = project.router(project.public)
    log, gateway = own_lab.server.log.read_text(), f"lrp-{project.gateway_port(router)['id']}"
    assert f"Gateway {gateway} was not scheduled on any chassis, no candidates are available" in log
    assert f"such as {router['id']}" in log
    assert "no host can carry it" in deuteron(own_lab, "gateways", "list").stdout
    add_gateways(own_lab, "a")
    wait_for("the router to be scheduled", lambda: lists(own_lab) == {router["id"]: ["a"]})


def test_routers_made_in_parallel_are_balanced_at_each_priority(own_lab, project):
    add_gateways(own_lab, *"abcdef")
    known(own_lab, 6)

    def create(_):
        with Project(own_lab) as client:
            client.router(project.public)

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(create, range(60)))
    nb.assert_in_sync(own_lab)
    load = Counter(pair for chassis in lists(own_lab).values() for pair in enumerate(chassis))
    assert (len(load), set(load.values())) == (30, {10})
    assert {row["priority"] for row in nb.rows(own_lab, "HA_Chassis")} == set(range(32763, 32768))


@pytest.mark.parametrize("project", [{"ovn": {"ovn_l3_scheduler": "chance"}}], indirect=True)
def test_chance_fills_each_list_without_regard_to_load(own_lab, project):
    add_gateways(own_lab, *"abcdef")
    add_gateways(own_lab, "elsewhere", physnets=["other"])
    known(own_lab, 7)
    gateway = {"external_gateway_info": {"network_id": project.public["id"]}}
    project.call("POST", "routers", {"routers": [gateway] * 24})
    chosen = lists(own_lab).values()
    assert {len(set(chassis) & set("abcdef")) for chassis in chosen} == {5}
    assert len({chassis[0] for chassis in chosen}) > 1
    # `leastloaded` would give each chassis four routers at each priority.
    assert set(Counter(pair for chassis in chosen for pair in enumerate(chassis)).values()) != {4}


def test_a_router_follows_the_bridge_mappings(own_lab, project):
    chassis = {each.name: each for each in add_gateways(own_lab, *"ab")}
    known(own_lab, 2)
    router_id = project.router(project.public)["id"]
    first, second = lists(own_lab)[router_id]
    chassis[first].reconfigure(["other"])
    wait_for("the router to leave", lambda: lists(own_lab) == {router_id: [second]})
    chassis[first].reconfigure(["other", PHYSNET])
    wait_for("the standby to return", lambda: lists(own_lab) == {router_id: [second, first]})


@pytest.mark.parametrize(
    "project", [{"DEFAULT": {"default_availability_zones": "x"}}], indirect=True
)
def test_other_default_zones_apply_at_the_start(own_lab, project):
    for zone in "xy":
        add_gateways(own_lab, zone, zones=[zone])
    known(own_lab, 2)
    plain = project.router(project.public)["id"]
    hinted = project.router(project.public, availability_zone_hints=["x"])["id"]
    assert lists(own_lab) == {plain: ["x"], hinted: ["x"]}
    own_lab.server.kill()
    own_lab.start_server({"DEFAULT": {"default_availability_zones": "y"}})
    wait_for("the router to move", lambda: lists(own_lab) == {plain: ["y"], hinted: ["x"]})


@pytest.mark.parametrize(
    "project", [{"ovn": {"enable_distributed_floating_ip": True}}], indirect=True
)
@pytest.mark.parametrize("first_segment", ["flat", "geneve"])
def test_a_gateway_goes_where_the_segment_of_its_address_is(own_lab, project, first_segment):
    for rack in "ab":
        add_gateways(own_lab, rack, physnets=[f"rack-{rack}"])
    known(own_lab, 2)
    wire = {"provider:network_type": first_segment, "router:external": True}
    is_flat = first_segment == "flat"
    public = project.network(**wire, **{"provider:physical_network": "rack-a"} if is_flat else {})
    rack_b = {"network_type": "flat", "physical_network": "rack-b"}
    segments = project.get("segments", network_id=public["id"])
    segments.append(project.create("segments", rack_b, network_id=public["id"]))
    near, far = (
        [{"subnet_id": project.subnet(public, f"192.0.{n}.0/24", segment_id=each["id"])["id"]}]
        for n, each in enumerate(segments)
    )
    inside, gateway = project.network("10.0.0.0/24"), {"network_id": public["id"]}
    router = project.router(
        None, inside, external_gateway_info=gateway | {"external_fixed_ips": far}
    )
    address = {"floating_network_id": public["id"], **far[0]}
    project.create("floatingips", address, port_id=project.port(inside)["id"])

    def state():
        (nat,) = nb.rows(own_lab, "NAT", type="dnat_and_snat")
        chassis = {id_: set(each) for id_, each in lists(own_lab).items()}
        return chassis, bool(pin(own_lab, router)), bool(nat["gateway_port"])

    def on(rack):
        return {router["id"]: {rack}, inside["id"]: {rack}}, False, True

    assert state() == on("b")
    project.update(f"ports/{project.gateway_port(router)['id']}", fixed_ips=near)
    assert state() == (on("a") if is_flat else ({router["id"]: {"a", "b"}}, True, False))
    path = f"routers/{router['id']}"
    project.update(path, external_gateway_info=gateway | {"external_fixed_ips": far})
    assert state() == on("b")


def test_chassis_that_go_and_return_pin_nothing_and_networks_keep_up(own_lab, project):
    chassis = {each.name: each for each in add_gateways(own_lab, *"abc")}
    known(own_lab, 3)
    network = project.network("10.0.0.0/24")
    router = project.router(project.public, network)

    def both_have(expected):
        wanted = {router["id"]: expected, network["id"]: expected}
        wait_for(f"the lists to be {expected}", lambda: lists(own_lab) == wanted)
        assert pin(own_lab, router) is None

    for position in (0, 1, 0):
        order = lists(own_lab)[router["id"]]
        chassis[name := order.pop(position)].remove()
        both_have(order)
        (chassis[name],) = add_gateways(own_lab, name)
        both_have([*order, name])
    chassis[name].reconfigure([PHYSNET], gateway=False)
    both_have(order)
    project.update(f"routers/{router['id']}", external_gateway_info=None)
    assert lists(own_lab) == {}


@pytest.mark.thorough
def test_networks_agree_with_their_routers_while_chassis_restart_in_any_order(own_lab, project):
    chassis, rng = {each.name: each for each in add_gateways(own_lab, *"abcd")}, random.Random(1)
    known(own_lab, 4)
    networks = [project.network(f"10.0.{n}.0/24") for n in range(4)]
    routers = {each["id"]: project.router(project.public, each)["id"] for each in networks}

    def all_have(names):
        now = lists(own_lab)
        assert all(now[network] == now[router] for network, router in routers.items()), now
        return all(set(each) == names for each in now.values())

    for _ in range(3):
        away = rng.sample(sorted(chassis), 3)
        for name in away:
            chassis[name].remove()
        wait_for("the chassis to go", partial(all_have, chassis.keys() - away))
        chassis |= {each.name: each for each in add_gateways(own_lab, *rng.sample(away, 3))}
        wait_for("the chassis to return", partial(all_have, set(chassis)))


def test_a_failover_is_written_once_and_does_not_echo(own_lab, project):
    one, other = add_gateways(own_lab, *"ab")
    known(own_lab, 2)
    router, witness = project.router(project.public), project.router(project.public)

    def activate(router, chassis):
        chassis.claim(f"cr-lrp-{project.gateway_port(router)['id']}")
        wanted = {"binding:host_id": chassis.host, "status": "ACTIVE"}.items()
        wait_for("the active host", lambda: wanted <= project.gateway_port(router).items())
        nb.assert_in_sync(own_lab)
        own_lab.central.nbctl("--wait=sb", "sync")

    def written():
        port = project.gateway_port(router)
        (row,) = nb.rows(own_lab, "Logical_Router", name=f"neutron-{router['id']}")
        return (
            port,
            project.get(f"routers/{router['id']}"),
            row,
            nb.switch_port(own_lab, port["id"]),
        )

    activate(router, one)
    revision = project.gateway_port(router)["revision_number"]
    activate(router, other)
    after = written()
    assert after[0]["revision_number"] == revision + 1
    # Each of these goes all the way round the loop that an echo would take.
    for chassis in one, other, one:
        activate(witness, chassis)
    assert written() == after


def test_a_tunnelled_gateway_pins_its_router_to_the_primary(own_lab, project):
    chassis = {each.name: each for each in add_gateways(own_lab, *"ab", physnets=())}
    known(own_lab, 2)
    router = project.router(project.public_network("192.0.2.0/24", physnet=None))
    first, second = lists(own_lab)[router["id"]]
    assert pin(own_lab, router) == first
    chassis[first].remove()
    wait_for("the pin to move", lambda: pin(own_lab, router) == second)


@pytest.mark.parametrize("while_stopped", [False, True])
def test_lists_span_the_zones_and_follow_a_change_of_zone(own_lab, project, while_stopped):
    zone = {f"{name}{n}": name for name in "xyz" for n in range(3)}
    chassis = {name: add_gateways(own_lab, name, zones=[zone[name]])[0] for name in zone}
    known(own_lab, 9)
    for _ in range(9):
        project.router(project.public)
    hinted = project.router(project.public, availability_zone_hints=["y"])["id"]
    before = lists(own_lab)
    assert set(before.pop(hinted)) == {"y0", "y1", "y2"}

    def all_span_the_zones():
        now = lists(own_lab)
        return all({zone[name] for name in now[id_][:3]} == set("xyz") for id_ in before) and now

    assert all_span_the_zones()
    if while_stopped:
        own_lab.server.kill()
    zone["y0"] = "x"
    chassis["y0"].reconfigure([PHYSNET], zones=["x"])
    if while_stopped:
        own_lab.server.start()
    wait_for("the hinted router", lambda: set(lists(own_lab)[hinted]) == {"y1", "y2"})
    after = wait_for("the new spread", all_span_the_zones)
    assert all(after[id_][0] == before[id_][0] for id_ in before)


@pytest.mark.warns("No OVN_Southbound")
@pytest.mark.parametrize("project", [{"deuteron": {"chassis_grace": 60}}], indirect=True)
def test_a_rebuilt_southbound_moves_no_router(own_lab, project):
    chassis = add_gateways(own_lab, *"abc")
    known(own_lab, 3)
    for _ in range(3):
        project.router(project.public)
    before = lists(own_lab)
    for each in chassis:
        each.remove()
    add_gateways(own_lab, "c", "new")
    wait_for("the newcomer", lambda: all("new" in each for each in lists(own_lab).values()))
    assert lists(own_lab) == {id_: [*each, "new"] for id_, each in before.items()}


@pytest.mark.thorough
def test_drain_undrain_and_rebalance(own_lab, project):
    add_gateways(own_lab, *"abc")
    known(own_lab, 3)
    for _ in range(9):
        project.router(project.public)
    before = lists(own_lab)
    planned = deuteron_json(own_lab, "gateways", "drain", "a", "--dry-run")
    assert lists(own_lab) == before
    assert {move["router_id"] for move in planned["moves"]} == {
        i for i in before if before[i][0] == "a"
    }
    assert deuteron_json(own_lab, "gateways", "drain", "a")["moves"] == planned["moves"]
    assert lists(own_lab) == {id_: [c for c in each if c != "a"] for id_, each in before.items()}
    assert "a" not in lists(own_lab).get(project.router(project.public)["id"], [])

    assert deuteron(own_lab, "gateways", "undrain", "a").stdout == "0 router(s) moved.\n"
    assert {each[-1] for each in lists(own_lab).values()} == {"a"}
    assert (
        "3 router(s) would move" in deuteron(own_lab, "gateways", "rebalance", "--dry-run").stdout
    )
    assert len(deuteron_json(own_lab, "gateways", "rebalance", "--pace=0")["moves"]) == 3
    assert sorted(Counter(each[0] for each in lists(own_lab).values()).values()) == [3, 3, 4]
    hosts = deuteron_json(own_lab, "gateways", "list")["hosts"]
    assert [(host["primary"] + host["standby"], host["drained"]) for host in hosts] == [
        (10, False)
    ] * 3


def test_a_failed_drain_changes_nothing_and_an_undrain_moves_nothing(own_lab, project):
    add_gateways(own_lab, "a", "b")
    known(own_lab, 2)
    router = project.router(project.public)

    def state():
        listed = deuteron_json(own_lab, "gateways", "list")
        return [host["host"] for host in listed["hosts"] if host["drained"]], listed["routers"][0][
            "hosts"
        ][0]

    assert deuteron(own_lab, "gateways", "drain", "a").returncode == 0
    wait_for("the log", lambda: "Host a is drained" in own_lab.server.log.read_text())
    assert "host_drained" in {check["cause"] for check in project.get("checks")}
    failed = deuteron_json(own_lab, "gateways", "drain", "b")
    assert (failed["stranded"], failed["drained"], state()) == ([router["id"]], False, (["a"], "b"))
    assert deuteron(own_lab, "gateways", "drain", "b", "--partial").returncode == 1
    assert deuteron_json(own_lab, "gateways", "undrain", "a")["moves"] == []
    assert state() == (["b"], "b")


def test_a_drain_never_cuts_a_router_off(own_lab, project):
    add_gateways(own_lab, "only")
    known(own_lab, 1)
    router = project.router(project.public)
    done = deuteron(own_lab, "gateways", "drain", "only")
    assert (done.returncode, f"Router {router['id']} stays" in done.stdout) == (1, True)
    assert lists(own_lab) == {router["id"]: ["only"]}
    assert (
        "typo is no gateway host; there are: only"
        in deuteron(own_lab, "gateways", "drain", "typo").stderr
    )

import pytest

from deuteron.lab.processes import wait_for
from deuteron.lab.server import write_config
from harness import northbound, taking_over
from harness.chassis import FakeChassis
from harness.command import deuteron_json
from harness.project import Project, refusal


@pytest.fixture
def api(own_lab):
    plugins = {"service_plugins": "ovn-router,evpn,ovn-bgp"}
    own_lab.start_server({"DEFAULT": plugins, "deuteron": {"chassis_grace": 0.2}})
    with Project(own_lab) as api:
        wait_for("NB's schema", lambda: api.request("GET", "extensions/evpn").status == 200)
        yield api


def _gateway(lab, name):
    return FakeChassis(lab.ovn, lab.central.sb.remote, name, gateway=True, name=name)


def _carriers(lab, router):
    (group,) = northbound.rows(lab, "HA_Chassis_Group", name=f"evpn-hcg-{router['id']}")
    rows = [
        row for row in northbound.rows(lab, "HA_Chassis") if row["_uuid"] in group["ha_chassis"]
    ]
    return [row["chassis_name"] for row in sorted(rows, key=lambda row: -row["priority"])]


def _advertising(api):
    router, network = api.create("routers", evpn_vni=5000), api.network("10.1.0.0/24")
    api.act(router, "add_router_interface", subnet_id=network["subnets"][0], advertise_host=True)
    return router


def test_only_an_admin_chooses_a_vni_and_none_is_a_table_in_use(api):
    for vni in (254, 42):
        assert "reserved routing table" in refusal(api.create, "routers", evpn_vni=vni).message
    routers = [api.create("routers", evpn_vni=0) for _ in range(10)]
    assert [router["evpn_vni"] for router in routers] == [*range(1, 10), 11]
    api.delete(f"routers/{routers[2]['id']}")
    assert api.create("routers", evpn_vni=0)["evpn_vni"] == 3
    with Project(api.lab, api.id, "member,reader") as member:
        assert [router["id"] for router in member.get("routers", evpn_vni=11)] == [routers[9]["id"]]
        assert refusal(member.create, "routers", evpn_vni=77).status == 403


def test_a_vni_follows_the_gateway_hosts(api):
    lab, router = api.lab, _advertising(api)

    def cause():
        return deuteron_json(lab, "explain", "router", router["id"])["explanation"]["cause"]

    checks = deuteron_json(lab, "doctor")["checks"]
    assert [each["cause"] for each in checks if each["name"] == "evpn"] == ["no_gateway_host"]
    first = _gateway(lab, "node-b")
    wait_for("the first", lambda: _carriers(lab, router) == ["node-b"])
    assert cause() == "not_claimed"
    first.claim(f"cr-evpn-lrp-{router['id'][:12]}-to-evpn-ls-5000")
    assert cause() is None
    _gateway(lab, "node-a")
    wait_for("a standby", lambda: _carriers(lab, router) == ["node-b", "node-a"])
    first.remove()
    wait_for("the standby alone", lambda: _carriers(lab, router) == ["node-a"])


@pytest.mark.warns("Repaired")
def test_its_rows_heal(api):
    lab, router = api.lab, _advertising(api)
    northbound.assert_in_sync(lab)
    before = northbound.contents(lab)
    lab.central.nbctl(
        *("ls-del", "evpn-ls-5000", "--", "remove", "Logical_Router", f"neutron-{router['id']}"),
        *("options", "dynamic-routing"),
    )
    wait_for("the rows", lambda: northbound.contents(lab) == before)


@pytest.mark.out_of_sync
@pytest.mark.warns("nowhere")
def test_its_vlan_mac_chassis_and_interfaces_are_adopted_from_nb(api, request):
    lab, router = api.lab, _advertising(api)
    for name in ("node-a", "node-b"):
        _gateway(lab, name)
    wait_for("both", lambda: len(_carriers(lab, router)) == 2)
    northbound.assert_in_sync(lab)
    config = taking_over.as_neutron(lab, request.getfixturevalue("_empty_database"))
    write_config(file := lab.home / "new.conf", config)
    report = deuteron_json(
        lab, "adopt", f"--endpoint=http://127.0.0.1:{lab.server.port}", file=file
    )
    assert (report["adopted"], report["rows"]) == (True, [])

import pytest

from deuteron.agent_protocol.ovn_bgp import BRIDGES_KEY
from deuteron.lab.processes import wait_for
from deuteron.lab.server import merged, write_config
from harness import northbound, taking_over
from harness.chassis import FakeChassis
from harness.command import deuteron, deuteron_json
from harness.parity.builders import provider
from harness.project import Project, addresses, refusal

CONFIG = {"DEFAULT": {"service_plugins": "ovn-router,segments,ovn-bgp"}}

pytestmark = pytest.mark.warns("was not scheduled")


class Site:
    def __init__(self, lab, api):
        self.lab, self.api = lab, api
        self.chassis = self.add_chassis("node-a", "br-eth1,br-eth2")
        self.public, self.network = api.public_network(), api.network("10.1.0.0/24")
        self.router = api.router(self.public, self.network)
        self.subnet = f"subnets/{self.network['subnets'][0]}"
        self.floating_ip = api.floating_ip(self.public, api.port(self.network)["id"])
        api.update(self.subnet, leak_routes=True)
        northbound.assert_in_sync(lab)

    def add_chassis(self, name, bridges):
        lab = self.lab
        chassis = FakeChassis(
            lab.ovn, lab.central.sb.remote, name, ["physnet1"], None, True, (), name
        )
        chassis.note({BRIDGES_KEY: bridges})
        lab.central.nbctl("wait-until", "Logical_Switch", f"bgp-ls-{name}-{bridges.split(',')[0]}")
        return chassis

    def names(self, table):
        return {row["name"] for row in northbound.rows(self.lab, table) if "bgp" in row["name"]}

    def next_hops(self):
        routes = northbound.rows(self.lab, "Logical_Router_Static_Route", ip_prefix="10.1.0.0/24")
        return [route["nexthop"] for route in routes]

    def finding(self):
        found = deuteron_json(self.lab, "doctor")["checks"]
        return next(each["cause"] for each in found if each["name"] == "ovn-bgp")


@pytest.fixture
def site(own_lab):
    own_lab.start_server(merged(CONFIG, {"deuteron": {"chassis_grace": 0.2}}))
    with Project(own_lab) as api:
        yield Site(own_lab, api)


def test_a_leak_follows_its_routers_gateway(site):
    api, path = site.api, f"routers/{site.router['id']}"
    assert site.next_hops() == addresses(api.gateway_port(site.router))
    assert site.finding() is None
    api.delete(f"floatingips/{site.floating_ip['id']}")
    moved = {
        "network_id": site.public["id"],
        "external_fixed_ips": [{"ip_address": "203.0.113.77"}],
    }
    api.update(path, external_gateway_info=moved)
    assert site.next_hops() == ["203.0.113.77"]
    site.add_chassis("node-b", "br-eth1")

    def carriers():
        (group,) = northbound.rows(
            site.lab, "HA_Chassis_Group", name=f"bgp-leak-hcg-{site.network['id']}"
        )
        return len(northbound.as_list(group["ha_chassis"]))

    wait_for("the standby", lambda: carriers() == 2)
    api.update(path, external_gateway_info=None)
    assert (site.next_hops(), site.finding()) == ([], "leak_without_gateway")
    assert not any(site.network["id"] in name for name in site.names("Logical_Router_Port"))
    api.update(path, external_gateway_info=moved)
    assert site.next_hops() == ["203.0.113.77"]


def test_what_would_be_advertised_wrongly_is_refused(site):
    api = site.api
    with Project(site.lab, api.id, "member,reader") as member:
        assert member.get(site.subnet)["leak_routes"] is True
        assert refusal(member.update, site.subnet, leak_routes=False).status == 403
        assert refusal(member.subnet, site.network, "8.8.8.0/24").type == "NetworkHasLeakedSubnet"
    sibling = api.subnet(site.network, "10.2.0.0/24")
    assert site.finding() == "advertised_without_route"
    api.act(api.router(site.public), "add_router_interface", subnet_id=sibling["id"])
    assert "one router" in refusal(api.update, f"subnets/{sibling['id']}", leak_routes=True).message
    tunnelled = api.network("10.3.0.0/24")
    api.router(api.public_network("198.51.100.0/24", None), tunnelled)
    refused = refusal(api.update, f"subnets/{tunnelled['subnets'][0]}", leak_routes=True)
    assert "no gateway on the flat provider network" in refused.message
    segment = {"network_id": tunnelled["id"], "network_type": "flat", "physical_network": "other"}
    assert "single flat" in refusal(api.create, "segments", segment).message
    assert "VLAN" in refusal(api.create, "networks", provider("vlan", "physnet1", 5)).message


def test_bridges_chassis_and_the_provider_network_come_and_go(site):
    api, other = site.api, site.add_chassis("node-b", 'br-eth1,bad"name')
    site.chassis.note({BRIDGES_KEY: "br-eth2"})
    links = {"bgp-ls-node-a-br-eth2", "bgp-ls-node-b-br-eth1"}
    interconnect = f"bgp-ls-interconnect-neutron-{site.public['id']}"
    wait_for("one link less", lambda: site.names("Logical_Switch") == {*links, interconnect})
    other.note({BRIDGES_KEY: ""})
    wait_for("the doctor", lambda: site.finding() == "no_bgp_peer")
    other.remove()
    wait_for("its router", lambda: site.names("Logical_Router") == {"bgp-lr-main", "bgp-lr-node-a"})
    api.delete(f"floatingips/{site.floating_ip['id']}")
    api.update(f"routers/{site.router['id']}", external_gateway_info=None)
    api.delete(f"networks/{site.public['id']}")
    assert site.public["id"] not in str(northbound.contents(site.lab))


@pytest.mark.warns("Repaired")
def test_deleted_rows_come_back_and_an_operators_options_stay(site):
    lab, router = site.lab, f"neutron-{site.router['id']}"
    lab.central.nbctl("set", "Logical_Router", router, "options:dynamic-routing=true")
    before = northbound.contents(lab)
    lab.central.nbctl(
        *("lr-del", "bgp-lr-main", "--", "lr-del", "bgp-lr-node-a"),
        *("--", "ls-del", "bgp-ls-node-a-br-eth1"),
    )
    wait_for("the rows", lambda: northbound.contents(lab) == before)
    site.api.update(f"routers/{site.router['id']}", name="renamed")
    assert lab.central.nbctl("get", "Logical_Router", router, "options:dynamic-routing") == '"true"'


def test_without_the_plug_in_its_rows_go(site):
    site.lab.server.kill()
    site.lab.start_server({"DEFAULT": {"service_plugins": "ovn-router"}})
    wait_for("its rows to go", lambda: "bgp-" not in str(northbound.contents(site.lab)))


@pytest.mark.out_of_sync
@pytest.mark.warns("nowhere")
def test_rows_without_ids_are_adopted_as_they_are(site, request):
    lab = site.lab
    config = taking_over.as_neutron(lab, request.getfixturevalue("_empty_database"))
    endpoint, file = f"--endpoint=http://127.0.0.1:{lab.server.port}", lab.home / "new.conf"

    write_config(file, merged(config, {"DEFAULT": {"service_plugins": "ovn-router,segments"}}))
    assert "NB has its routers" in deuteron(lab, "adopt", endpoint, file=file).stdout
    write_config(file, config)
    report = deuteron_json(lab, "adopt", endpoint, file=file)
    assert (report["adopted"], report["rows"]) == (True, [])

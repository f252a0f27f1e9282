"""Seeing a shared resource is not owning it."""

import pytest

from harness.personas import ROLES
from harness.project import Project, refusal

OWNERS_PORT_FIELDS = (
    {"mac_address": "fa:16:3e:00:00:77"},
    {"fixed_ips": [{"ip_address": "10.0.0.77"}]},
    {"device_owner": "network:dhcp"},
    {"port_security_enabled": False, "security_groups": []},
    {"allowed_address_pairs": [{"ip_address": "10.0.0.78"}]},
)
ADMINS_FIELDS = (
    ("network", {"shared": True}),
    ("network", {"router:external": True}),
    ("network", {"is_default": True}),
    ("network", {"provider:network_type": "local"}),
    ("network", {"segments": [{"provider:network_type": "local"}]}),
    ("port", {"binding:host_id": "host"}),
    ("port", {"binding:profile": {"a": "b"}}),
    ("subnetpool", {"is_default": True}),
    ("address_scope", {"shared": True}),
    ("rbac_policy", {"target_tenant": "*"}),
    ("router", {"ha": True}),
    ("router", {"enable_default_route_bfd": True}),
)
HIDDEN = {
    "network": {"provider:network_type", "provider:physical_network", "provider:segmentation_id"},
    "port": {"binding:host_id", "binding:profile", "binding:vif_type", "binding:vif_details"},
    "router": {"ha"},
}


@pytest.fixture
def owner(new_world):
    return new_world()


@pytest.fixture(params=["manager", "member"])
def guest(full_lab, request):
    with Project(full_lab, roles=ROLES[request.param]) as guest:
        yield guest


def share(owner, name, guest):
    grant = {"object_type": name, "object_id": getattr(owner, name), "target_tenant": guest.id}
    return owner.admin.create("rbac-policies", grant, action="access_as_shared")


def as_manager(world, method, path, body=None):
    return world.admin.request(method, path, body, {"X-Roles": ROLES["manager"]})


@pytest.mark.parametrize(("name", "values"), ADMINS_FIELDS, ids=str)
def test_an_admins_attribute_is_refused_to_the_owner(owner, name, values):
    create, update = (owner.request_for(owner.route(verb, name)) for verb in ("POST", "PUT"))
    before = owner.state()
    for method, path, body, *_ in (create, update):
        assert as_manager(owner, method, path, {name: {**body[name], **values}}).status == 403
    assert owner.state() == before


@pytest.mark.parametrize("name", HIDDEN)
def test_an_admins_attribute_is_hidden_from_the_owner(owner, name):
    create, update = (owner.request_for(owner.route(verb, name)) for verb in ("POST", "PUT"))
    replies = [
        as_manager(owner, *create[:3]).body[name],
        as_manager(owner, *update[:3]).body[name],
        as_manager(owner, "GET", update.path).body[name],
        *as_manager(owner, "GET", f"{create.path}?project_id={owner.project}").body[f"{name}s"],
    ]
    assert owner.shown(name).keys() >= HIDDEN[name]
    assert not [reply for reply in replies if reply.keys() & HIDDEN[name]]


@pytest.mark.parametrize("name", ["network", "subnet", "security_group", "subnetpool"])
def test_a_guest_reads_what_is_shared_and_changes_none_of_it(owner, guest, name):
    share(owner, "network" if name == "subnet" else name, guest)
    path = owner.request_for(owner.route("PUT", name)).path
    owner.admin.call("PUT", f"{path}/tags", {"tags": ["old"]})
    before = owner.state()
    assert guest.get(f"{path}/tags") == ["old"]
    for method, suffix, body in (
        *((method, "/tags", {"tags": ["new"]}) for method in ("POST", "PUT")),
        ("PUT", "/tags/new", None),
        ("DELETE", "/tags/old", None),
        ("DELETE", "/tags", None),
        ("PUT", "", {name: {"name": "new"}}),
        ("DELETE", "", None),
    ):
        assert guest.request(method, path + suffix, body).status == 403, (method, suffix)
    assert owner.state() == before


def test_a_guest_cannot_build_on_a_shared_network(owner, guest):
    grant, subnet_id = share(owner, "network", guest), owner.subnet
    pool = guest.create("subnetpools", name="pool", prefixes=["10.0.0.0/8"])
    before, network = owner.state(), {"id": owner.network}
    onboarding = f"subnetpools/{pool['id']}/onboard_network_subnets"
    assert refusal(guest.call, "PUT", onboarding, {"network_id": owner.network}).status == 403
    assert refusal(guest.subnet, network, "10.5.0.0/24").status == 403
    again = {name: grant[name] for name in ("object_type", "object_id", "action")}
    assert refusal(guest.create, "rbac-policies", again, target_tenant="0" * 32).status == 400
    assert refusal(guest.get, f"rbac-policies/{grant['id']}").status == 404
    assert owner.state() == before
    assert guest.get(f"subnets/{subnet_id}")["subnetpool_id"] is None


def test_a_guest_cannot_take_the_gateway_of_a_network_that_all_share(owner, guest):
    owner.admin.update(f"networks/{owner.network}", shared=True)
    refused = refusal(guest.act, guest.router(), "add_router_interface", subnet_id=owner.subnet)
    assert (refused.status, "not owned" in refused.message) == (400, True)


def test_a_guests_port_has_only_what_the_networks_owner_gives_it(owner, guest):
    share(owner, "network", guest)
    network = {"id": owner.port and owner.network}
    port = guest.port(network, fixed_ips=[{"subnet_id": owner.subnet}])
    for values in OWNERS_PORT_FIELDS:
        assert refusal(guest.port, network, values).status == 403, values
        assert refusal(guest.update, f"ports/{port['id']}", values).status == 403, values
    assert guest.get("ports", network_id=owner.network) == [port]


def test_a_networks_owner_cannot_give_a_guests_port_a_floating_ip(owner, guest):
    share(owner, "network", guest)
    port = owner.gateway and owner.interface and guest.port({"id": owner.network})
    body = {"floatingip": {"port_id": port["id"]}}
    assert as_manager(owner, "PUT", f"floatingips/{owner.floatingip}", body).status == 400
    assert owner.shown("floatingip")["port_id"] is None


def test_a_guest_cannot_edit_the_rules_of_a_shared_group(owner, guest):
    share(owner, "security_group", guest)
    rule = f"security-group-rules/{owner.security_group_rule}"
    before = owner.state()
    assert refusal(guest.rule, {"id": owner.security_group}, protocol="tcp").status == 403
    assert refusal(guest.delete, rule).status in (403, 404)
    assert owner.state() == before


def test_an_external_network_hides_the_ports_of_its_other_users(owner, guest):
    assert owner.gateway and owner.floatingip  # noqa: PT018
    guest.floating_ip({"id": owner.public})
    assert guest.get("ports", network_id=owner.public) == []
    assert len(guest.get("floatingips", floating_network_id=owner.public)) == 1
    assert refusal(guest.port, {"id": owner.public}).status == 403
    gateway = {"network_id": owner.public, "external_fixed_ips": [{"ip_address": "203.0.113.77"}]}
    assert refusal(guest.create, "routers", external_gateway_info=gateway).status == 403
    router, body = guest.router(), {"external_gateways": [gateway]}
    assert refusal(guest.act, router, "add_external_gateways", router=body).status == 403


def test_an_admins_subnet_and_rule_are_out_of_their_parents_owners_reach(full_lab):
    with Project(full_lab) as admin, Project(full_lab, roles=ROLES["member"]) as member:
        network, group = member.network(), member.create("security-groups")
        subnet = admin.subnet(network, "10.0.0.0/24")
        rule = admin.create(
            "security-group-rules", security_group_id=group["id"], direction="ingress"
        )
        for method, body in (("GET", None), ("PUT", {"subnet": {"name": "a"}}), ("DELETE", None)):
            assert member.request(method, f"subnets/{subnet['id']}", body).status == 404
        assert member.request("GET", f"security-group-rules/{rule['id']}").status == 200
        assert member.request("DELETE", f"security-group-rules/{rule['id']}").status == 404
        port = member.port(network)
        assert [ip["subnet_id"] for ip in port["fixed_ips"]] == [subnet["id"]]
        member.delete(f"ports/{port['id']}")
        member.delete(f"networks/{network['id']}")


def test_using_a_policy_or_an_external_network_does_not_open_its_tags(full_lab, guest):
    with Project(full_lab) as admin:
        policy = admin.create("qos/policies", name="a", shared=True)
        network = admin.network(**{"router:external": True})
        subnet = admin.subnet(network, "10.0.0.0/24")
        for name, item in (("qos/policies", policy), ("networks", network), ("subnets", subnet)):
            assert guest.request("GET", f"{name}/{item['id']}").status == 200
            assert guest.request("GET", f"{name}/{item['id']}/tags").status == 403


def test_private_vlan_fields_are_not_shown_to_other_projects(owner, guest):
    share(owner, "network", guest)
    port = guest.create("ports", network_id=owner.network)
    assert "pvlan_type" in port
    assert "pvlan" not in guest.get(f"networks/{owner.network}")
    seen = as_manager(owner, "GET", f"ports/{port['id']}").body["port"]
    assert not seen.keys() & {"pvlan_type", "pvlan_community"}


def test_a_member_may_send_a_null_segment_and_a_service_may_tag_a_new_port(full_lab, owner):
    body = {"subnet": {"segment_id": None}}
    assert as_manager(owner, "PUT", f"subnets/{owner.subnet}", body).status == 200
    with Project(full_lab, roles=ROLES["service"]) as service:
        port = service.create("ports", network_id=owner.network, tags=["a"])
        assert owner.admin.get(f"ports/{port['id']}/tags") == ["a"]
        service.delete(f"ports/{port['id']}")

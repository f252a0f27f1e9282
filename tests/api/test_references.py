"""Seeing another project's resource gives no right to use it."""

import shutil
from types import SimpleNamespace

import pytest

from deuteron.lab.cloud import Lab
from deuteron.lab.server import merged
from harness.project import Project, refusal
from harness.watch import watched
from harness.world import EVERY_FEATURE

MANAGER = "manager,member,reader"


@pytest.fixture(scope="module")
def lab(request, _empty_database):
    request.node.add_marker(pytest.mark.warns("No gateway chassis"))
    with Lab() as lab, watched(lab, request):
        shutil.copy(_empty_database, lab.database)
        (lab.home / "policy.yaml").write_text('"context_with_global_access": "role:auditor"')
        lab.start_server(merged(EVERY_FEATURE, {"ovn": {"ovn_router_indirect_snat": True}}))
        yield lab


def furnish(admin, number):
    """One of everything that can be referred to, by id. The external network is private."""
    public = admin.public_network(f"192.0.{number}.0/24", physnet=None)
    (grant,) = admin.get("rbac-policies", object_id=public["id"])
    admin.update(f"rbac-policies/{grant['id']}", target_tenant=admin.id)
    network = admin.network(f"10.{number}.0.0/24")
    made = {
        "public": public,
        "network": network,
        "router": admin.router(public, network),
        "port": admin.port(network),
        "floating_ip": admin.floating_ip(public),
        "trunk": admin.create("trunks", port_id=admin.port(network)["id"]),
        "group": admin.create("security-groups"),
        "address_group": admin.create("address-groups"),
        "scope": admin.create("address-scopes", ip_version=4),
        "pool": admin.create("subnetpools", name="p", prefixes=[f"{number}.0.0.0/8"]),
        "policy": admin.create("qos/policies"),
        "empty_network": admin.network(),
        "empty_router": admin.router(),
    }
    return SimpleNamespace(
        **{name: item["id"] for name, item in made.items()},
        project=admin.id,
        subnet=network["subnets"][0],
        public_subnet=public["subnets"][0],
    )


@pytest.fixture(scope="module")
def projects(lab):
    """The other project also has a port, `guest`, on a network that ours shares with it."""
    with Project(lab) as first, Project(lab) as second:
        ours, theirs = furnish(first, 11), furnish(second, 12)
        shared = first.network("10.13.0.0/24")
        grant = {"object_type": "network", "action": "access_as_shared"}
        first.create("rbac-policies", grant, object_id=shared["id"], target_tenant=second.id)
        first.act({"id": ours.router}, "add_router_interface", subnet_id=shared["subnets"][0])
        theirs.guest = second.port(shared, fixed_ips=[{"ip_address": "10.13.0.9"}])["id"]
        return ours, theirs


def tagged(port_id):
    return [{"port_id": port_id, "segmentation_type": "vlan", "segmentation_id": 5}]


def references(ours, theirs):
    """Each request that names one of theirs, with the error that it gets."""

    def post(path, name, **values):
        return "POST", path, {name: values}

    def put(name, id_, **values):
        return "PUT", f"{name}s/{id_}", {name: values}

    def rule(**values):
        own = {"security_group_id": ours.group, "direction": "ingress"}
        return post("security-group-rules", "security_group_rule", **own | values)

    def floating_ip(**values):
        return post("floatingips", "floatingip", **{"floating_network_id": ours.public} | values)

    def port(**values):
        return post("ports", "port", **{"network_id": ours.network} | values)

    def log(**values):
        return post("log/logs", "log", resource_type="security_group", **values)

    edge, gateway = f"routers/{ours.empty_router}", {"network_id": theirs.public}
    limited = {"qos_policy_id": theirs.policy}
    subnet = {"network_id": ours.empty_network, "ip_version": 4}
    forwarding = {"protocol": "tcp", "external_port": 1, "internal_port": 1}
    forwarding |= {"internal_port_id": theirs.guest, "internal_ip_address": "10.13.0.9"}
    return {
        "SecurityGroupNotFound": [
            port(security_groups=[theirs.group]),
            put("port", ours.port, security_groups=[theirs.group]),
            rule(remote_group_id=theirs.group),
        ],
        "AddressGroupNotFound": [rule(remote_address_group_id=theirs.address_group)],
        "QosPolicyNotFound": [
            port(**limited),
            floating_ip(**limited),
            post("networks", "network", **limited),
            put("port", ours.port, **limited),
            put("network", ours.network, **limited),
            put("floatingip", ours.floating_ip, **limited),
            put("router", ours.router, external_gateway_info={"network_id": ours.public} | limited),
        ],
        "NetworkNotFound": [
            floating_ip(floating_network_id=theirs.public),
            post("routers", "router", external_gateway_info=gateway),
            put("router", ours.empty_router, external_gateway_info=gateway),
            ("PUT", f"{edge}/add_external_gateways", {"router": {"external_gateways": [gateway]}}),
        ],
        "SubnetNotFound": [
            floating_ip(subnet_id=theirs.public_subnet),
            ("PUT", f"{edge}/add_router_interface", {"subnet_id": theirs.subnet}),
        ],
        "RouterNotFound": [floating_ip(port_id=ours.port, router_id=theirs.router)],
        "SubnetPoolNotFound": [post("subnets", "subnet", **subnet, subnetpool_id=theirs.pool)],
        "AddressScopeNotFound": [put("subnetpool", ours.pool, address_scope_id=theirs.scope)],
        "PortNotFound": [
            post("trunks", "trunk", port_id=theirs.guest),
            post("trunks", "trunk", port_id=ours.port, sub_ports=tagged(theirs.guest)),
            ("PUT", f"trunks/{ours.trunk}/add_subports", {"sub_ports": tagged(theirs.guest)}),
            post(
                f"floatingips/{ours.floating_ip}/port_forwardings", "port_forwarding", **forwarding
            ),
        ],
        "DeviceIDNotOwnedByTenant": [
            ("PUT", f"{edge}/add_router_interface", {"port_id": theirs.guest}),
            port(device_owner="network:router_interface", device_id=theirs.router),
        ],
        "BadRequest": [
            floating_ip(port_id=theirs.guest),
            put("floatingip", ours.floating_ip, port_id=theirs.guest),
        ],
        "ResourceNotFound": [log(resource_id=theirs.group)],
        "TargetResourceNotFound": [log(target_id=theirs.guest)],
        "InvalidInput": [
            post(
                "rbac-policies",
                "rbac_policy",
                object_type="network",
                object_id=theirs.network,
                action="access_as_shared",
                target_tenant=ours.project,
            )
        ],
    }


@pytest.mark.parametrize("sight", ["", ",auditor", ",service"])
def test_no_request_uses_what_is_another_projects(lab, projects, sight):
    with Project(lab, projects[0].project, MANAGER + sight) as caller:
        for error, requests in references(*projects).items():
            for request in requests:
                assert refusal(caller.call, *request).type == error, request


def test_a_global_reader_adds_nothing_to_another_projects_resources(lab, projects):
    ours, theirs = projects
    network = {"id": theirs.network}
    with Project(lab, ours.project, f"{MANAGER},auditor") as caller:
        assert refusal(caller.port, network).status == 403
        assert refusal(caller.subnet, network, "10.99.0.0/24").status == 403
        assert refusal(caller.rule, {"id": theirs.group}).status == 403
        onboard = f"subnetpools/{ours.pool}/onboard_network_subnets"
        assert refusal(caller.call, "PUT", onboard, {"network_id": theirs.network}).status == 403


def test_a_service_is_judged_for_the_ports_project(lab, projects):
    ours, theirs = projects
    with Project(lab, roles="service") as service, Project(lab) as admin:
        port = service.port(
            {"id": ours.network}, project_id=ours.project, security_groups=[ours.group]
        )
        path, both = f"ports/{port['id']}", sorted([ours.group, theirs.group])
        assert refusal(service.update, path, security_groups=both).status == 404
        admin.update(path, security_groups=[theirs.group])
        assert service.update(path, security_groups=both)["security_groups"] == both


@pytest.mark.parametrize("sight", ["", ",auditor"])
def test_a_member_cannot_shed_an_admins_qos_policy(lab, projects, sight):
    ours, theirs = projects
    limited, gateway = {"qos_policy_id": theirs.policy}, {"network_id": ours.public}
    with Project(lab, ours.project) as admin, Project(lab, admin.id, MANAGER + sight) as member:
        router = admin.create("routers", external_gateway_info=gateway | limited)
        path, port = f"routers/{router['id']}", admin.port({"id": ours.network}, limited)
        floating_ip = admin.create("floatingips", limited, floating_network_id=ours.public)
        refusals = [
            refusal(member.update, path, external_gateway_info=None),
            refusal(member.update, path, external_gateway_info=gateway | {"qos_policy_id": None}),
            refusal(
                member.act, router, "update_external_gateways", router={"external_gateways": []}
            ),
            refusal(
                member.act,
                router,
                "remove_external_gateways",
                router={"external_gateways": [gateway]},
            ),
            refusal(member.update, f"floatingips/{floating_ip['id']}", qos_policy_id=None),
        ]
        assert {(each.status, each.type) for each in refusals} == {(404, "QosPolicyNotFound")}
        assert refusal(member.update, f"ports/{port['id']}", qos_policy_id=None).status == 403
        kept = member.update(path, external_gateway_info=gateway)["external_gateway_info"]
        assert kept["qos_policy_id"] == theirs.policy
        member.delete(path)

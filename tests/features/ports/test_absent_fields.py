from harness.project import Project, refusal


def test_fields_that_neutron_lacks_with_ovn_are_refused_as_there(project):
    """It has neither, even with data_plane_status among its extension drivers."""
    path = f"ports/{project.port(project.network())['id']}"
    refusals = [
        refusal(project.create, "networks", ha=True),
        refusal(project.update, path, data_plane_status="ACTIVE"),
    ]
    assert [(each.status, each.message) for each in refusals] == [
        (400, f"Unrecognized attribute(s) '{name}'") for name in ("ha", "data_plane_status")
    ]
    assert {"network_ha", "data-plane-status"}.isdisjoint(
        e["alias"] for e in project.get("extensions")
    )


def test_fields_that_neutron_takes_without_their_drivers_are_checked_and_ignored(own_lab):
    """Nova goes on sending `dns_name` for as long as it remembers Neutron's extensions."""
    own_lab.start_server({"ml2": {"extension_drivers": "port_security"}})
    given = {"dns_name": "vm", "dns_domain": "a.test.", "numa_affinity_policy": "required"}
    with Project(own_lab) as project:
        network = project.network(dns_domain="a.test.")
        subnet = project.subnet(network, "10.0.0.0/24", dns_publish_fixed_ip=True)
        port = project.port(network, given, device_profile="gpu")
        updated = project.update(path := f"ports/{port['id']}", **given, name="web")
        assert updated["name"] == "web"
        shown = {*network, *subnet, *port, *updated}
        assert shown.isdisjoint({*given, "dns_publish_fixed_ip", "device_profile"})
        assert "Invalid input for dns_name" in refusal(project.update, path, dns_name="-").message
        assert refusal(project.update, path, device_profile="other").status == 400
        assert "Unrecognized" in refusal(project.update, path, trusted=True).message
        assert "dns-integration" not in {e["alias"] for e in project.get("extensions")}

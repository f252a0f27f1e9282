from harness.project import refusal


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

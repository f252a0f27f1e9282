"""Choices that an operator makes for a whole cloud."""

from harness.project import Project, refusal

PATH, NAME = "security-groups-default-statefulness", "security_groups_default_statefulness"


def test_a_projects_statefulness_beats_the_clouds_and_a_request_beats_both(own_lab):
    own_lab.start_server()
    with Project(own_lab) as first, Project(own_lab) as second:
        assert (
            first.call("POST", PATH, {NAME: {"project_id": None, "stateful": False}})["project_id"]
            is None
        )
        second.call("POST", PATH, {NAME: {"stateful": True}})
        assert "already exists" in str(refusal(second.call, "POST", PATH, {NAME: {}}))
        assert [each.create("security-groups")["stateful"] for each in (first, second)] == [
            False,
            True,
        ]
        assert first.create("security-groups", stateful=True)["stateful"]

"""Changes through the API that have left Neutron's rows stale."""

import pytest

from deuteron.core.names import METADATA_OWNER
from deuteron.lab.processes import wait_for
from harness import northbound as nb
from harness.project import addresses, refusal


def test_acls_follow_a_groups_statefulness(lab, project):
    group = project.create("security-groups")
    project.rule(group, protocol="tcp")

    def actions():
        acls = (row for row in nb.rows(lab, "ACL") if group["id"].replace("-", "_") in row["match"])
        return [row["action"] for row in acls]

    for stateful, action in (False, "allow-stateless"), (True, "allow-related"):
        project.update(f"security-groups/{group['id']}", stateful=stateful)
        assert actions() == [action] * 3


@pytest.mark.warns("Repaired")
def test_a_full_pool_without_a_metadata_address_holds_up_no_repair(lab, project):
    full, other = project.network("10.0.0.0/29"), project.network("10.0.1.0/24")
    (metadata,) = project.get("ports", network_id=full["id"], device_owner=METADATA_OWNER)
    project.update(f"ports/{metadata['id']}", fixed_ips=[])
    project.call("POST", "ports", {"ports": [{"network_id": full["id"]}] * 5})
    assert refusal(project.port, full).type == "IpAddressGenerationFailure"
    port = project.port(other)
    nb.assert_in_sync(lab)
    before = nb.contents(lab)
    lab.central.nbctl("lsp-del", metadata["id"], "--", "lsp-del", port["id"])
    wait_for("the repair", lambda: nb.contents(lab) == before)
    assert addresses(project.get(f"ports/{metadata['id']}")) == []

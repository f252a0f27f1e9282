import pytest

from deuteron.lab.processes import wait_for
from harness import northbound
from harness.chassis import FakeChassis
from harness.command import deuteron
from harness.parity.builders import provider
from harness.project import Project, refusal


@pytest.mark.warns("too old for the service plug-in ovn-bgp")
def test_on_an_older_ovn_the_server_says_so_and_does_nothing(own_lab):
    lab = own_lab
    lab.start_server({"DEFAULT": {"service_plugins": "ovn-router,ovn-bgp"}})
    wait_for("the warning", lambda: "too old for" in (lab.home / "server.log").read_text())
    FakeChassis(lab.ovn, lab.central.sb.remote, physnets=["physnet1"], gateway=True)
    with Project(lab) as api:
        assert "ovn-bgp" not in [each["alias"] for each in api.get("extensions")]
        api.public_network()
        api.create("networks", provider("vlan", "physnet1", 5))
        (subnet_id,) = api.network("10.0.0.0/24")["subnets"]
        refused = refusal(api.update, f"subnets/{subnet_id}", leak_routes=True)
        assert (refused.status, refused.type) == (400, "OvnTooOld")
    assert "bgp-" not in str(northbound.contents(lab))
    done = deuteron(lab, "doctor", "--json")
    assert (done.returncode, '"ovn_too_old"' in done.stdout) == (1, True)

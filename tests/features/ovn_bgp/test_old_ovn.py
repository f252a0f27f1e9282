import pytest

from deuteron.lab.processes import wait_for
from harness import northbound
from harness.chassis import FakeChassis
from harness.command import deuteron
from harness.parity.builders import provider
from harness.project import Project, refusal


@pytest.mark.warns("too old for the service plug-in (ovn-bgp|evpn)")
def test_on_an_older_ovn_the_server_says_so_and_does_nothing(own_lab):
    lab = own_lab
    lab.start_server({"DEFAULT": {"service_plugins": "ovn-router,ovn-bgp,evpn"}})
    wait_for(
        "the warnings", lambda: (lab.home / "server.log").read_text().count("too old for") == 2
    )
    FakeChassis(lab.ovn, lab.central.sb.remote, physnets=["physnet1"], gateway=True)
    with Project(lab) as api:
        wait_for("NB's schema", lambda: refusal(api.create, "routers", evpn_vni=5).status != 503)
        assert {"ovn-bgp", "evpn"}.isdisjoint(each["alias"] for each in api.get("extensions"))
        assert refusal(api.create, "routers", evpn_vni=5).type == "OvnTooOld"
        api.public_network()
        api.create("networks", provider("vlan", "physnet1", 5))
        (subnet_id,) = api.network("10.0.0.0/24")["subnets"]
        refused = refusal(api.update, f"subnets/{subnet_id}", leak_routes=True)
        assert (refused.status, refused.type) == (400, "OvnTooOld")
    assert "bgp-" not in str(northbound.contents(lab))
    done = deuteron(lab, "doctor", "--json")
    assert (done.returncode, done.stdout.count('"ovn_too_old"')) == (1, 2)

"""Who has an address, and who had it."""

import random
import time
from datetime import UTC, datetime

import pytest

from deuteron.core.db.database import transact
from deuteron.core.db.engines import create_engine
from deuteron.core.history.tables import Entry
from deuteron.features.subnets.tables import PortAddress
from harness.command import deuteron, deuteron_json
from harness.personas import ROLES
from harness.project import Project, addresses

pytestmark = pytest.mark.warns("No gateway chassis")


def now():
    return datetime.fromtimestamp(time.time(), UTC).isoformat()


def holders(api, address, at=None, *names, **query):
    found = api.get(f"address-holders/{address}", {"at": at} if at else {}, **query)
    return [tuple(each[name] for name in names) for each in found] if names else found


def own_prefix():
    """The lab is shared, and an admin finds every project's addresses."""
    return f"100.{random.randrange(64, 128)}.{random.randrange(256)}"


def test_a_floating_ip_and_a_snat_address_lead_to_their_project_at_each_time(lab, project):
    prefix = own_prefix()
    public, address = project.public_network(f"{prefix}.0/24", None), f"{prefix}.99"
    asked = {"floating_network_id": public["id"], "floating_ip_address": address}
    with Project(lab) as first, Project(lab) as second:
        network = first.network("10.0.0.0/24")
        router = first.router(public, network, name="edge")
        web, db = (first.port(network, device_id=name) for name in ("web", "db"))
        before = now()
        floating_ip = first.create("floatingips", asked, port_id=web["id"])
        on_web = now()
        first.update(f"floatingips/{floating_ip['id']}", port_id=db["id"])
        first.update(f"ports/{web['id']}", device_id="another")
        first.delete(f"ports/{web['id']}")
        on_db = now()
        first.delete(f"floatingips/{floating_ip['id']}")
        free = now()
        successor = second.create("floatingips", asked)
        (snat,) = addresses(first.gateway_port(router))
        first.update(f"routers/{router['id']}", external_gateway_info=None)

    assert holders(project, address, before) == holders(project, address, free) == []
    for at, port in ((on_web, web), (on_db, db)):
        (holder,) = holders(project, address, at)
        assert (holder["use"], holder["id"]) == ("floating", floating_ip["id"])
        assert holder["project_id"] == first.id
        assert holder["target"]["device_id"] == port["device_id"]
        assert holder["target"]["fixed_ip_address"] == addresses(port)[0]
        assert before[:23] <= holder["since"][:23] < holder["until"][:23] <= free[:23]
    assert holders(project, f"::ffff:{address}", None, "id", "until") == [(successor["id"], None)]
    assert holders(project, snat) == []
    assert holders(project, snat, on_web, "use", "name", "project_id") == [
        ("snat", "edge", first.id)
    ]
    with Project(lab, second.id, ROLES["reader"]) as reader:
        assert holders(reader, address, on_web) == holders(reader, snat, on_web) == []
        assert holders(reader, address, None, "id") == [(successor["id"],)]

    printed = deuteron(lab, "find", address, "--at", on_web).stdout
    assert first.id in printed
    assert web["id"] in printed
    explained = deuteron_json(lab, "explain", address)["explanation"]
    assert successor["id"] in [chain["id"] for chain in explained["chains"]]


def test_fixed_addresses_and_macs_follow_their_ports(project):
    prefix = own_prefix()
    network = project.network(f"{prefix}.0/24")
    port = project.port(network, name="old", fixed_ips=[{"ip_address": f"{prefix}.10"}])
    path, early = f"ports/{port['id']}", now()
    moved = project.update(
        path, name="new", mac_address=None, fixed_ips=[{"ip_address": f"{prefix}.11"}]
    )
    late = now()
    for is_deleted in (False, True):
        for old, new in (
            (f"{prefix}.10", f"{prefix}.11"),
            (port["mac_address"], moved["mac_address"].upper()),
        ):
            assert holders(project, old, early, "id", "name") == [(port["id"], "old")]
            assert holders(project, new, late, "id", "name") == [(port["id"], "new")]
            assert holders(project, old, late) == holders(project, new, early) == []
            assert holders(project, new, None, "id") == [(port["id"],)] * (not is_deleted)
        project.request("DELETE", path)


def test_an_address_that_goes_with_its_subnet_is_remembered(project):
    network = project.network()
    modes = {"ipv6_ra_mode": "slaac", "ipv6_address_mode": "slaac"}
    port, subnet = project.port(network), project.subnet(network, "fd00:1::/64", **modes)
    (address,), then = addresses(project.get(f"ports/{port['id']}")), now()
    project.delete(f"subnets/{subnet['id']}")
    assert holders(project, address) == []
    assert holders(project, address.upper(), then, "id") == [(port["id"],)]


def test_an_address_from_before_the_upgrade_is_found_also_after_its_end(lab, project):
    port = project.port(project.network(f"{own_prefix()}.0/24"))

    def forget(tx):
        tx.delete(Entry.resource_id, [port["id"]])
        own = PortAddress.port_id == port["id"]
        tx.run(PortAddress.table.update().where(own).values(held_since=None))

    engine = create_engine(lab.server.config["database"]["connection"], writes=True)
    transact(engine, forget)
    engine.dispose()
    (address,), then = addresses(port), now()
    expected = [(port["id"], port["created_at"].replace("Z", ".000Z"))]
    assert holders(project, address, None, "id", "since") == expected
    project.delete(f"ports/{port['id']}")
    assert holders(project, address, then, "id", "since") == expected
    assert not project.request("GET", f"address-holders/{address}?at=30d").body["complete"]


def test_a_port_cannot_pose_as_another_projects_floating_ip(lab, project):
    floating_ip = project.floating_ip(project.public_network(physnet=None))
    with Project(lab, roles=ROLES["member"]) as other:
        posing = {"device_owner": "network:floatingip", "device_id": floating_ip["id"]}
        port = other.port(other.network(f"{own_prefix()}.0/24"), posing)
    assert holders(project, addresses(port)[0], None, "use", "project_id") == [("fixed", other.id)]

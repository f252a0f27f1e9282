import os
import shutil
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from deuteron.features.security_groups.ovn import DROP_GROUP_NAME, port_group_name
from deuteron.lab.processes import wait_for
from deuteron.lab.server import merged, write_config
from harness import fleet
from harness import northbound as nb
from harness.project import Project, addresses

DAMAGE = {
    "port removed": "lsp-del {port}",
    "port opened": "pg-set-ports neutron_pg_drop {other}",
    "port security erased": "lsp-set-port-security {port}",
    "port renamed": "set Logical_Switch_Port {port} name=someone-else",
    "ids erased": "clear Logical_Switch_Port {port} external_ids",
    "switch removed": "ls-del neutron-{network}",
    "options removed": "dhcp-options-del {subnet}",
    "options disowned": "clear DHCP_Options {subnet} external_ids",
    "group removed": "pg-del {group}",
    "rules removed": "acl-del {group}",
    "drop group removed": "pg-del neutron_pg_drop",
    "drop rules removed": "acl-del neutron_pg_drop",
}


@pytest.mark.warns("Repaired")
@pytest.mark.parametrize("command", DAMAGE.values(), ids=DAMAGE)
def test_damage_heals_by_itself(lab, project, command):
    network = project.network("10.0.0.0/24")
    port, other = project.port(network), project.port(network)
    nb.assert_in_sync(lab)
    before = nb.contents(lab)
    names = {"port": port["id"], "other": other["id"], "network": network["id"]}
    names |= {"subnet": network["subnets"][0], "group": port_group_name(port["security_groups"][0])}
    lab.central.nbctl(*command.format(**names).split())
    wait_for("the repair", lambda: nb.contents(lab) == before)
    nb.assert_in_sync(lab)


DAMAGE_TO_ONE_OF_MANY = {
    "edited": "set Logical_Router_Static_Route {route} nexthop=192.168.0.77",
    "disowned": "clear Logical_Router_Static_Route {route} external_ids",
    "removed": "remove Logical_Router neutron-{router} static_routes {route}",
    "moved": "remove Logical_Router neutron-{router} static_routes {route} "
    "-- add Logical_Router neutron-{other} static_routes {route}",
    "shared": "add Logical_Router neutron-{other} static_routes {route}",
    "copied": "--id=@copy create Logical_Router_Static_Route ip_prefix=10.77.3.0/24 "
    'nexthop=192.168.0.9 external_ids:"neutron:is_static_route"=true '
    "-- add Logical_Router neutron-{router} static_routes @copy",
    "router removed": "lr-del neutron-{router}",
}


@pytest.mark.warns("Repaired")
def test_damage_to_a_row_that_was_found_right_before_heals_too(lab, project):
    router, other = project.router(None, project.network("192.168.0.0/24")), project.router()
    routes = [{"destination": f"10.77.{n}.0/24", "nexthop": "192.168.0.9"} for n in range(20)]
    project.update(f"routers/{router['id']}", routes=routes)

    def held():
        by_uuid = {row["_uuid"]: row for row in nb.rows(lab, "Logical_Router_Static_Route")}
        return [
            sorted(
                (found["ip_prefix"], found["nexthop"], str(found["external_ids"]))
                for row in nb.rows(lab, "Logical_Router", name=f"neutron-{each['id']}")
                for found in filter(None, map(by_uuid.get, nb.as_list(row["static_routes"])))
            )
            for each in (router, other)
        ]

    before = held()
    assert [*map(len, before)] == [20, 0]
    for name, command in DAMAGE_TO_ONE_OF_MANY.items():
        # This compares the router's rows, and finds them right.
        project.update(f"routers/{router['id']}", name=name)
        (route,) = nb.rows(lab, "Logical_Router_Static_Route", ip_prefix="10.77.3.0/24")
        names = {"route": route["_uuid"], "router": router["id"], "other": other["id"]}
        lab.central.nbctl("--", *command.format(**names).split())
        wait_for(f"the repair of a route that was {name}", lambda: held() == before)
    project.update(f"routers/{router['id']}", routes=routes[1:])
    assert held() == [before[0][1:], []]


@pytest.mark.warns("Repaired")
def test_a_new_port_is_never_outside_default_deny(own_lab):
    own_lab.start_server({"deuteron": {"heal_drift": False}})
    fleet.wait_for_first_sync(own_lab)
    with Project(own_lab) as project:
        network = project.network("10.0.0.0/24")
        nb.assert_in_sync(own_lab)
        own_lab.central.nbctl("pg-del", DROP_GROUP_NAME)
        port = project.port(network)
    assert nb.members(own_lab, DROP_GROUP_NAME) == {port["id"]}
    assert len(nb.rows(own_lab, "ACL", action="drop", priority=1000)) == 2


def test_what_is_not_ours_stays(lab, project):
    port = project.port(project.network("10.0.0.0/24"))
    group = port_group_name(port["security_groups"][0])
    lab.central.nbctl(
        *("set", "Logical_Switch_Port", port["id"], "external_ids:theirs=1", "options:theirs=2"),
        *("--", "pg-add", f"firewall_{project.id}", port["id"]),
        *("--", "acl-add", group, "to-lport", "2000", "udp", "drop"),
    )
    project.update(f"ports/{port['id']}", security_groups=[], port_security_enabled=False)
    row = nb.switch_port(lab, port["id"])
    assert (row["external_ids"]["theirs"], row["options"]) == ("1", {"theirs": "2"})
    assert nb.members(lab, f"firewall_{project.id}") == {port["id"]}
    nb.assert_in_sync(lab)
    assert "2000 (udp) drop" in lab.central.nbctl("acl-list", group)


@pytest.mark.warns("Cannot write port", "No OVN_Northbound")
def test_one_bad_key_holds_up_no_other(own_lab):
    def refuse_disabled_ports(schema):
        column = schema["tables"]["Logical_Switch_Port"]["columns"]["enabled"]
        column["type"]["key"] = {"type": "boolean", "enum": True}

    nb.convert(own_lab.ovn, own_lab.central.nb.remote, own_lab.home, refuse_disabled_ports)
    own_lab.start_server()
    with Project(own_lab) as project:
        network = project.network()
        wanted = [{"network_id": network["id"], "admin_state_up": n != 1} for n in range(3)]
        reply = project.request("POST", "ports", {"ports": wanted})
        first, bad, last = (port["id"] for port in reply.body["ports"])
        assert reply.headers["X-Deuteron-OVN-Pending"] == "true"
        assert [bool(nb.switch_port(own_lab, id_)) for id_ in (first, bad, last)] == [1, 0, 1]
        assert f"Cannot write port:{bad}" in own_lab.server.log.read_text()
        nb.convert(own_lab.ovn, own_lab.central.nb.remote, own_lab.home)
        wait_for("the retry", lambda: nb.switch_port(own_lab, bad))


@pytest.mark.out_of_sync
@pytest.mark.warns("never heard of", "older than NB", "NB is ahead", "Sync: ")
def test_an_older_database_takes_nothing_out_of_nb(own_lab):
    own_lab.start_server()
    server, backup = own_lab.server, own_lab.home / "backup"
    with Project(own_lab) as project:
        network = project.network("10.0.0.0/24")
        old = project.port(network)
        nb.assert_in_sync(own_lab)
        server.kill()
        backup.mkdir()
        for file in own_lab.home.glob("deuteron.db*"):
            shutil.copy(file, backup)
        server.start()
        project.port(network)
        project.update(f"ports/{old['id']}", name="newer")
        nb.assert_in_sync(own_lab)
    before = nb.contents(own_lab)
    server.kill()
    for file in own_lab.home.glob("deuteron.db*"):
        file.unlink()
    shutil.copytree(backup, own_lab.home, dirs_exist_ok=True)
    server.start()
    wait_for("the report", lambda: "never heard of" in server.log.read_text())
    assert nb.contents(own_lab) == before


@pytest.mark.warns("Newer files have set dhcp_default_lease_time")
def test_a_changed_option_reaches_the_rows_and_older_files_revert_nothing(own_lab):
    own_lab.start_server()
    server = own_lab.server
    with Project(own_lab) as project:
        project.network("10.0.0.0/24")

    def lease_time_after_restart(seconds, saved_at):
        server.kill()
        write_config(
            server.file, merged(server.config, {"ovn": {"dhcp_default_lease_time": seconds}})
        )
        os.utime(server.file, (saved_at, saved_at))
        server.start()
        nb.assert_in_sync(own_lab)
        return nb.rows(own_lab, "DHCP_Options")[0]["options"]["lease_time"]

    first_saved = server.file.stat().st_mtime
    assert lease_time_after_restart(600, first_saved + 10) == "600"
    assert lease_time_after_restart(43200, first_saved) == "600"


def test_networks_get_their_metadata_ports_when_metadata_is_turned_on(own_lab):
    own_lab.start_server({"ovn": {"ovn_metadata_enabled": False}})
    server = own_lab.server
    with Project(own_lab) as project:
        project.network("10.0.0.0/24")
        assert project.get("ports") == []
        server.kill()
        write_config(server.file, merged(server.config, {"ovn": {"ovn_metadata_enabled": True}}))
        server.start()
        assert [addresses(port) for port in project.get("ports")] == [["10.0.0.2"]]
    nb.assert_in_sync(own_lab)
    routes = nb.rows(own_lab, "DHCP_Options")[0]["options"]["classless_static_route"]
    assert "169.254.169.254/32,10.0.0.2" in routes


@pytest.mark.warns("Repaired")
def test_a_late_insert_is_undone_even_without_healing(own_lab):
    own_lab.start_server({"deuteron": {"heal_drift": False}})
    fleet.wait_for_first_sync(own_lab)
    with Project(own_lab) as project:
        network = project.network()
        port = project.port(network)
        project.delete(f"ports/{port['id']}")
    nb.assert_in_sync(own_lab)
    own_lab.central.nbctl(
        *("lsp-add", f"neutron-{network['id']}", port["id"]),
        *("--", "set", "Logical_Switch_Port", port["id"], 'external_ids:"deuteron:generation"=1'),
    )
    wait_for("the row to go", lambda: not nb.switch_port(own_lab, port["id"]))


@pytest.mark.warns("Repaired")
def test_damage_heals_while_requests_never_pause(own_lab):
    own_lab.start_server()
    done = threading.Event()

    def keep_writing(port):
        with Project(own_lab) as writer:
            for number in range(20_000):
                if not done.is_set():
                    writer.update(f"ports/{port['id']}", name=str(number))

    with Project(own_lab) as project, ThreadPoolExecutor(8) as pool:
        network = project.network()
        victim, *busy = (project.port(network) for _ in range(9))
        writers = [pool.submit(keep_writing, port) for port in busy]
        try:
            own_lab.central.nbctl("lsp-del", victim["id"])
            wait_for("the repair", lambda: nb.switch_port(own_lab, victim["id"]))
            assert not any(writer.done() for writer in writers)
        finally:
            done.set()

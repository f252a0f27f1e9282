"""What must hold on the node, in this order: later checks use the guests of the second."""

import contextlib
import socket
from functools import partial
from pathlib import Path

from deuteron.lab.processes import attempt, run, wait_for

from .machine import API_PORT, PATIENCE

_OURS = ("deuteron", "deuteron-agent")
# Not ovn-northd alone: Debian's unit stops both databases with it, and does not start them again.
_OTHERS = (
    *("ovn-central", "ovn-ovsdb-server-nb", "ovn-ovsdb-server-sb"),
    *("ovn-controller", "openvswitch-switch"),
)
_REPLACED = {
    "deuteron": ("server", "api", "rpc-server", "periodic-workers", "ovn-maintenance-worker"),
    "deuteron-agent": ("ovn-metadata-agent", "ovn-agent"),
}
_CONFIG = Path("/etc/neutron")


def the_units_start_at_boot(node):
    for unit in _OURS:
        assert (node.show(unit, "ActiveState"), node.show(unit, "NRestarts")) == ("active", "0")
    assert Path("/proc", node.show("deuteron", "MainPID")).owner() == "neutron"
    assert node.api.get("networks") == []
    _wait("the controller and the agent", lambda: _alive(node) == [True, True])


def guests_boot_on_the_kernels_datapath(node):
    api = node.api
    router = api.create("routers")
    for number in (1, 2):
        network = api.create("networks")
        node.networks.append(network)
        subnet = partial(api.create, "subnets", network_id=network["id"])
        interface = {"subnet_id": subnet(ip_version=4, cidr=f"10.0.{number}.0/24")["id"]}
        api.call("PUT", f"routers/{router['id']}/add_router_interface", interface)
        subnet(ip_version=6, cidr=f"2001:db8:{number}::/64")
        node.guests.append(node.boot(network, f"guest-{number}"))
    for guest in node.guests:
        assert api.get(f"ports/{guest.port_id}")["binding:vif_details"]["datapath_type"] == "system"
        assert f"tap{guest.port_id[:11]}" in run(["ovs-dpctl", "show"])
    _assert_served(node)


def the_server_listens_once_it_has_started(node):
    node.systemctl("restart", "deuteron")
    socket.create_connection(("127.0.0.1", API_PORT)).close()
    assert len(node.api.get("networks")) == len(node.networks)


def the_server_starts_without_a_third_file(node):
    own, main = _CONFIG / "deuteron.conf", _CONFIG / "neutron.conf"
    with _changed(main, main.read_text() + own.read_text()), _changed(own, ""):
        own.unlink()
        node.systemctl("restart", "deuteron")
        assert len(node.api.get("networks")) == len(node.networks)


def all_works_after_a_restart(node, unit):
    with _same_namespaces(node):
        node.systemctl("restart", unit)
        _assert_working(node)


def all_works_after_a_crash(node, unit):
    with _same_namespaces(node):
        process = node.show(unit, "MainPID")
        node.systemctl("kill", "--signal=KILL", "--kill-whom=main", unit)
        _wait("a new process", lambda: node.show(unit, "MainPID") not in (process, "0"))
        _wait("it to start", lambda: node.show(unit, "ActiveState") == "active")
        _assert_working(node)


def haproxy_serves_under_the_agents_unit(node):
    file = _CONFIG / "neutron_ovn_metadata_agent.ini"
    text = f"{file.read_text()}\n[deuteron]\nmetadata_frontend = haproxy\n"
    with _same_namespaces(node), _changed(file, text):
        node.systemctl("restart", "deuteron-agent")
        _assert_working(node)
        assert len(run(["pgrep", "haproxy"]).split()) >= len(node.networks)
    node.systemctl("restart", "deuteron-agent")
    _assert_served(node)
    assert not attempt(["pgrep", "haproxy"]).stdout


def the_units_stop_neutrons(node):
    theirs = [f"neutron-{name}" for names in _REPLACED.values() for name in names]
    for unit in theirs:
        Path(f"/run/systemd/system/{unit}.service").write_text("[Service]\nExecStart=sleep 1h\n")
    node.systemctl("daemon-reload")
    node.systemctl("start", *theirs)
    for unit in _OURS:
        _wait(f"{unit} to stop", lambda unit=unit: node.show(unit, "ActiveState") == "inactive")
        assert node.show(unit, "Result") == "success"
    node.systemctl("start", *_OURS)
    assert {node.show(unit, "ActiveState") for unit in theirs} == {"inactive"}
    _assert_served(node)


def the_doctor_finds_nothing(node):
    files = ("neutron.conf", "plugins/ml2/ml2_conf.ini", "deuteron.conf")
    options = [f"--config-file={_CONFIG / name}" for name in files]
    done = attempt(
        ["runuser", "-u", "neutron", "--", "deuteron", "doctor", *options], None, PATIENCE
    )
    print(done.stdout, flush=True)
    assert done.returncode == 0, done.stdout + done.stderr


def _each(check, units):
    return {f"{check.__name__}[{unit}]": partial(check, unit=unit) for unit in units}


def _named(*checks):
    return {check.__name__: check for check in checks}


ALL = {
    **_named(the_units_start_at_boot, guests_boot_on_the_kernels_datapath),
    **_named(the_server_listens_once_it_has_started, the_server_starts_without_a_third_file),
    **_each(all_works_after_a_restart, (*_OURS, *_OTHERS)),
    **_each(all_works_after_a_crash, _OURS),
    **_named(haproxy_serves_under_the_agents_unit, the_units_stop_neutrons),
    **_named(the_doctor_finds_nothing),
}


def _wait(what, condition):
    return wait_for(what, condition, PATIENCE)


def _alive(node):
    return [agent["alive"] for agent in node.api.get("agents")]


def _hostname(guest, ip_version):
    with (
        contextlib.suppress(OSError),
        contextlib.closing(guest.metadata_client(ip_version)) as http,
    ):
        http.request("GET", "/latest/meta-data/hostname")
        return http.getresponse().read().decode()


def _assert_served(node):
    """The guests reach each other across the router, with fragments, and get their metadata."""
    first, second = node.guests
    _wait("a ping", lambda: first.can_ping(second.ip, "-s", "3000"))
    assert second.can_connect(first, first.ip, 22)
    for guest in node.guests:
        for version in (4, 6):
            _wait(f"IPv{version} metadata", lambda g=guest, v=version: _hostname(g, v) == g.name)


def _assert_working(node):
    """The old guests are served, and a new one boots."""
    _assert_served(node)
    _wait("the server", lambda: node.api.request("GET", "/readiness").status == 200)
    guest = node.boot(node.networks[0], "newcomer")
    _wait("its ping", lambda: guest.can_ping(node.guests[1].ip))
    node.compute.destroy(guest.port_id)
    node.api.delete(f"ports/{guest.port_id}")
    assert {node.api.get(f"ports/{each.port_id}")["status"] for each in node.guests} == {"ACTIVE"}


@contextlib.contextmanager
def _same_namespaces(node):
    def identities():
        # A new namespace may get the old one's inode number, but its veth gets a new index.
        devices = (f"tap{network['id'][:10]}0" for network in node.networks)
        return [socket.if_nametoindex(device) for device in devices]

    before = identities()
    yield
    assert identities() == before


@contextlib.contextmanager
def _changed(file, text):
    before = file.read_text()
    file.write_text(text)
    try:
        yield
    finally:
        file.write_text(before)

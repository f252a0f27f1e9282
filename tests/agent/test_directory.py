"""Cases that a lab has no guests for, or that take a minute to happen."""

from ipaddress import ip_address, ip_interface

import pytest

from deuteron.agent.directory import Directory, Guest, MetadataPort

PORTS = {"net": MetadataPort("meta", "fa:16:3e:00:00:02", 1442, (ip_interface("10.0.0.2/24"),))}


def guest(port_id, interface_id, address="10.0.0.5"):
    addresses = frozenset([ip_address(address)])
    return Guest(port_id, "net", "vm", "project", "fa:16:3e:00:00:05", addresses, interface_id)


def callers(directory, plugged, is_current=True, instance=""):
    directory.admit(dict.fromkeys(plugged, instance), is_current=is_current)
    return [each.port_id for each in directory.callers("net", "10.0.0.5")]


@pytest.fixture
def directory():
    return Directory(host_has_ipv6=True)


def test_a_subport_counts_while_its_trunk_is_plugged(directory):
    directory.learn("chassis", [guest("child", "parent")], PORTS, 0)
    assert callers(directory, {"parent"}) == ["child"]
    assert callers(directory, {"child"}) == []


def test_an_external_port_counts_only_while_sb_is_heard(directory):
    directory.learn("chassis", [guest("metal", None)], PORTS, 0)
    assert callers(directory, ()) == ["metal"]
    assert callers(directory, (), is_current=False) == []


def test_guests_that_sb_has_forgotten_are_kept_until_it_has_had_a_minute(directory):
    directory.learn("chassis", [guest("old", "old")], PORTS, 0)
    for chassis, now in [(None, 1), (None, 1000), ("new chassis", 1001), ("new chassis", 1060)]:
        directory.learn(chassis, [], {}, now)
        assert callers(directory, {"old"}) == ["old"]
        assert directory.wirings().keys() == {"net"}
    directory.learn("new chassis", [], {}, 1061)
    assert callers(directory, {"old"}) == []
    assert directory.wirings() == {}


def test_a_forgotten_guest_loses_its_address_to_a_new_port_for_good(directory):
    directory.learn("chassis", [guest("old", "old")], PORTS, 0)
    directory.learn("new chassis", [guest("new", "new")], PORTS, 1)
    assert callers(directory, {"old", "new"}) == ["new"]
    directory.learn("new chassis", [], PORTS, 2)
    assert callers(directory, {"old", "new"}) == []


def test_without_sb_a_trunk_that_has_gone_to_another_instance_takes_its_subports_along(directory):
    guests = [guest("parent", "parent", "10.0.0.6"), guest("child", "parent")]
    directory.learn("chassis", guests, PORTS, 0)
    assert callers(directory, {"parent"}, is_current=False, instance="vm") == ["child"]
    assert callers(directory, {"parent"}, is_current=False, instance="another") == []
    assert directory.guests == {}

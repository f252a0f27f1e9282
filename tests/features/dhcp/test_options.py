import pytest

from deuteron.core.net.dhcp import overrides, to_ovn


@pytest.mark.parametrize(
    ("name", "value", "expected"),
    [
        ("67", "pxelinux.0", ("bootfile_name", '"pxelinux.0"')),
        ("67", '"pxelinux.0"', ("bootfile_name", '"pxelinux.0"')),
        ("67", '"a"); drop; x("', ("bootfile_name", r'"a\"); drop; x("')),
        ("67", "boot\\x64\\", ("bootfile_name", r'"boot\\x64\\"')),
        ("dns-server", "10.0.0.1,10.0.0.2", ("dns_server", "{10.0.0.1,10.0.0.2}")),
        ("mtu", "1400", ("mtu", "1400")),
        ("54", "{10.0.0.1}", ("server_id", "10.0.0.1")),
        ("dns-server", "fd00::53", None),
        ("tag:!ipxe,67", "undionly.kpxe", ("bootfile_name_alt", '"undionly.kpxe"')),
        ("tag:other,67", "anything", None),
    ],
)
def test_a_value_stays_one_value(name, value, expected):
    assert to_ovn(4, name, value) == expected


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("mtu", "1); drop;"),
        ("mtu", "1.2.3"),
        ("mtu", "65536"),
        ("mtu", "1,2"),
        ("router", "{}"),
        ("server-id", "10.0.0.1,10.0.0.2"),
        ("router", "beef"),
        ("dns-server", "999.1.1.1"),
        ("121", "10.0.0.0/8"),
        ("121", "10.0.0.1/8,10.0.0.1"),
        ("67", "a\nb"),
    ],
)
def test_what_ovn_would_misread_is_refused(name, value):
    with pytest.raises(ValueError, match=f"DHCP option {name}"):
        to_ovn(4, name, value)


def test_a_port_turns_dhcp_off_for_one_version():
    options = [{"opt_name": "dhcp_disabled", "opt_value": "True", "ip_version": 6}]
    assert (overrides(options, 4), overrides(options, 6)) == ({}, None)


def test_a_stored_value_that_ovn_would_misread_is_left_out():
    stored = {"server-id": "10.0.0.1,10.0.0.2", "mtu": "1400"}
    options = [{"opt_name": n, "opt_value": value, "ip_version": 4} for n, value in stored.items()]
    assert overrides(options, 4) == {"mtu": "1400"}

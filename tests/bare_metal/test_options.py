import pytest

from deuteron.core.errors import CannotStart
from deuteron.features.bare_metal.options import Switches
from deuteron.settings import read_settings

_COMMON = """
[database]
connection = sqlite:///unused.db
[DEFAULT]
auth_strategy = noauth
[ml2]
mechanism_drivers = ovn,genericswitch
"""


def read(tmp_path, text):
    (file := tmp_path / "ml2_conf.ini").write_text(_COMMON + text)
    return read_settings([file])


def test_a_switch_is_found_by_its_mac_first_and_its_password_is_never_shown(tmp_path):
    settings = read(
        tmp_path,
        "[genericswitch:Rack-1]\ndevice_type = netmiko_cisco_ios\npassword = pa$$word\n"
        "[genericswitch:rack-2]\ndevice_type = netmiko_cisco_ios\n"
        "ngs_mac_address = 00:00:5E:00:53:10\n",
    )
    switches = settings.options(Switches)
    assert switches.find("00:00:5e:00:53:10", "Rack-1").name == "rack-2"
    assert switches.find("", "Rack-1").section["password"] == "pa$$word"
    assert "word" not in repr(switches)


def test_an_unknown_device_type_stops_the_start(tmp_path):
    with pytest.raises(CannotStart, match=r"\[genericswitch:tor\] device_type"):
        read(tmp_path, "[genericswitch:tor]\ndevice_type = netmiko_nothing\n")

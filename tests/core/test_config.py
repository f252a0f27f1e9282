import pytest

from deuteron.core.config.agent import agent_settings
from deuteron.core.errors import CannotStart
from deuteron.features.networks.options import SegmentOptions
from deuteron.settings import read_settings

DATABASE = "[DEFAULT]\nauth_strategy = noauth\n[database]\nconnection = sqlite:///x.db\n"
# Root passes every closed folder, but cannot look at this either.
OUT_OF_REACH = "/" + "x" * 300
OPERATORS = f"""# Réseau
[DEFAULT]
core_plugin = ml2
service_plugins = ovn-router,vpnaas
bind_port = 9700
state_path = /var/log
log_file = $state_path/server.log
rpc_workers = 0
{DATABASE}
[ml2]
mechanism_drivers = ovn
tenant_network_types = geneve
extension_drivers = port_security,magic

[ml2_type_vlan]
network_vlan_ranges = foo:1:10, foo:20:30, public

[OVN]
ovn_nb_connection = "tcp:10.0.0.1:6641,tcp:[fd00::2]:6641"

[nova]
auth_type = password
auth_url = http://127.0.0.1:5000
username = nova
password = pa$$word
region_name = east
"""


def load(tmp_path, text, encoding="utf-8"):
    (tmp_path / "neutron.conf").write_bytes(text.encode(encoding))
    return read_settings([tmp_path / "neutron.conf"])


@pytest.mark.parametrize("newline", ["\n", "\r\n", " \t\n"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_an_operators_file_is_read_however_it_was_saved(tmp_path, encoding, newline):
    settings = load(tmp_path, OPERATORS.replace("\n", newline), encoding)
    assert settings.api.bind_port == 9700
    assert settings.logging.log_file == "/var/log/server.log"
    assert settings.options(SegmentOptions).project_network_types == ("geneve",)
    assert settings.options(SegmentOptions).network_vlan_ranges == {
        "foo": ((1, 10), (20, 30)),
        "public": ((1, 4094),),
    }
    assert settings.ovsdb.ovn_nb_connection == ("tcp:10.0.0.1:6641", "tcp:[fd00::2]:6641")
    assert settings.compute_api.region_name == "east"
    assert settings.compute_api.session.auth._password == "pa$word"


def test_what_is_not_used_is_named(tmp_path):
    text = OPERATORS.replace("vpnaas", "vpnaas,trunks") + "[DEFAULT]\nl3_ha = true\n"
    settings = load(tmp_path, text)
    assert settings.warnings == (
        "Service plug-ins not supported, so not advertised: vpnaas, trunks (did you mean trunk?)",
        "Extension drivers not supported, so not advertised: magic",
    )
    assert settings.notices == ("Ignored in [DEFAULT]: l3_ha",)


def test_later_files_and_folders_win(tmp_path):
    (tmp_path / "conf.d").mkdir()
    for name, port in (
        ("first.ini", 1),
        ("conf.d/b.conf", 3),
        ("conf.d/a.conf", 2),
        ("conf.d/c.bak", 4),
    ):
        (tmp_path / name).write_text(f"{DATABASE}[DEFAULT]\nbind_port = {port}\n")
    first, folder = tmp_path / "first.ini", tmp_path / "conf.d"
    assert read_settings([first, folder]).api.bind_port == 3
    assert read_settings([folder, first]).api.bind_port == 1


def test_a_folders_hidden_files_are_not_read(tmp_path):
    (tmp_path / "a.conf").write_text(DATABASE)
    (tmp_path / ".old.conf").write_text("[DEFAULT]\nbind_port = 1\n")
    # An editor's lock.
    (tmp_path / ".#a.conf").symlink_to("nowhere")
    assert read_settings([tmp_path]).api.bind_port == 9696


def test_an_empty_value_is_the_default_or_an_empty_list(tmp_path):
    text = f"{DATABASE}[DEFAULT]\nbind_port =\n[ml2_type_flat]\nflat_networks =\n"
    settings = load(tmp_path, text)
    assert (settings.api.bind_port, settings.options(SegmentOptions).flat_networks) == (9696, ())


@pytest.mark.parametrize(
    ("section", "option", "value", "cause"),
    [
        ("DEFAULT", "bind_port", "http", "not a whole number"),
        ("DEFAULT", "bind_port", "70000", "between 1 and 65535"),
        ("DEFAULT", "bind_port", "1\n  api_workers = 2", "indented line with api_workers"),
        ("DEFAULT", "log_file", "$nowhere/x", "write $$"),
        ("DEFAULT", "log_file", "$log_file", "names no other option"),
        ("DEFAULT", "auth_strategy", "none", "keystone or noauth"),
        ("DEFAULT", "base_mac", "01:00:00:00:00:00", "unicast"),
        ("DEFAULT", "dns_domain", 'a"b', "not a domain name"),
        ("ml2", "mechanism_drivers", "ovn,openvswitch", "'openvswitch' is not supported"),
        ("ml2", "external_network_type", "gre", "'gre' is not supported"),
        ("ml2_type_geneve", "vni_ranges", "10:1", "between 10 and"),
        ("ml2_type_geneve", "max_header_size", "30", "between 38"),
        ("ml2_type_vlan", "network_vlan_ranges", "foo:1:5000", "4094"),
        ("ovn", "ovn_nb_connection", "10.0.0.1:6641", "tcp:HOST:PORT"),
        ("ovn", "ovn_nb_connection", "tcp:10.0..1:6641", "'10.0..1' is not a host name"),
        ("ovn", "ovn_sb_connection", "ssl:10.0.0.1:6642", "needs ovn_sb_private_key"),
        ("ovn", "ovn_metadata_enabled", "maybe", "maybe"),
        ("ovn", "dns_servers", "dns.example", "dns.example"),
        ("securitygroup", "enable_security_group", "false", "only true"),
        ("DEFAULT", "ipam_driver", "infoblox", "use internal"),
        ("ovn", "logical_switch_per_vlan_segment", "true", "only false"),
        ("nova", "auth_type", "magic", "magic"),
        ("nova", "cafile", "/no/such.pem", "there is no file"),
        ("database", "connection", "garbage", "not a database URL"),
        ("ovn", "ovn_dhcp4_global_options", "ntp_server:pool.example", "ntp_server cannot take"),
        ("DEFAULT", "network_link_prefix", "cloud/networking", "is not a URL"),
        ("DEFAULT", "syslog_log_facility", "LOG_MINE", "is not a facility"),
        ("DEFAULT", "default_log_levels", "amqp", "not of the form"),
        ("service_providers", "service_provider", "L3_ROUTER_NAT:x:y\nservice_provider=VPN", "ovn"),
        ("nova", "timeout", "soon", "soon"),
        ("ovn", "ovn_nb_private_key", OUT_OF_REACH, "name too long"),
        ("nova", "cafile", OUT_OF_REACH, "name too long"),
        ("DEFAULT", "log_dir", OUT_OF_REACH, "name too long"),
        ("oslo_policy", "policy_file", OUT_OF_REACH, "name too long"),
        ("oslo_policy", "policy_dirs", OUT_OF_REACH, "name too long"),
    ],
)
def test_a_bad_value_names_its_file_option_and_cause(tmp_path, section, option, value, cause):
    with pytest.raises(CannotStart) as raised:
        load(tmp_path, f"{DATABASE}[{section}]\n{option} = {value}\n")
    assert str(raised.value).startswith(f"{tmp_path}/neutron.conf: [{section}] {option}: ")
    assert cause in str(raised.value)


def test_a_broken_or_missing_file_is_named(tmp_path):
    with pytest.raises(CannotStart, match=r"neutron\.conf, line 5: "):
        load(tmp_path, f"{DATABASE}what is this\n")
    with pytest.raises(CannotStart, match=r"absent\.conf: No such file"):
        agent_settings([tmp_path / "absent.conf"])
    with pytest.raises(CannotStart, match="x: File name too long"):
        agent_settings([tmp_path / OUT_OF_REACH])
    with pytest.raises(CannotStart, match=r"\[database\] connection: is required"):
        load(tmp_path, "")


def test_a_dollar_in_a_password_is_blamed_on_it_and_not_shown(tmp_path):
    with pytest.raises(CannotStart, match=r"\[nova\] password: .* write \$\$") as raised:
        load(tmp_path, OPERATORS.replace("pa$$word", "pa$secret"))
    assert "secret" not in str(raised.value)


def test_gre_is_passed_over_in_lists_of_network_types(tmp_path):
    lists = "[ml2]\ntype_drivers = geneve,gre,flat\ntenant_network_types = gre,geneve,flat\n"
    segments = load(tmp_path, f"{OPERATORS}\n{lists}").options(SegmentOptions)
    assert segments.type_drivers == segments.project_network_types == ("geneve", "flat")


@pytest.mark.parametrize(
    ("saved", "password"),
    [
        ("p\u00e4\u20acs".encode(), "p\u00e4\u20acs"),
        ("p\u00e4\u20acs".encode("cp1252"), "p\u00e4\u20acs"),
    ],
)
def test_a_password_keeps_its_characters_beside_a_comment_in_another_encoding(
    tmp_path, saved, password
):
    text = OPERATORS.encode("cp1252").replace(b"pa$$word", saved)
    (tmp_path / "neutron.conf").write_bytes(text)

    assert read_settings([tmp_path / "neutron.conf"]).compute_api.session.auth._password == password

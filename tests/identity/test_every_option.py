"""With all of Neutron's options set at once, a server works, and says which it does not use."""

import configparser
import re
import uuid
from pathlib import Path

import pytest

from deuteron.core.config.agent import agent_settings
from deuteron.lab.server import merged
from harness.certificates import certificate
from tests.identity.calls import new_network, send
from tests.identity.test_deployers_files import memcached
from tools import option_reference

# The manual leaves these sections' options to their libraries' own.
OF_LIBRARIES = (
    "oslo_messaging_|oslo_concurrency|keystone_authtoken|cache|nova|placement|ironic|designate"
)
OF_THE_BUS = {
    *("transport_url", "control_exchange", "executor_thread_pool_size"),
    *("rpc_ping_enabled", "rpc_response_timeout"),
}


def every_option(home):
    key, cert = certificate(home, "any")
    text = Path(__file__).with_name("every_option.conf").read_text()
    parser = configparser.RawConfigParser(default_section="")
    text = text.replace("@DIR@", str(home)).replace("$state_path", str(home))
    parser.read_string(text.replace("@KEY@", key).replace("@CERT@", cert))
    return {section: dict(parser[section]) for section in parser.sections()}


def ignored_in(lines):
    found = (re.search(r"Ignored in \[(\w+)\]: (.*)", line) for line in lines)
    return {(each[1], name) for each in found if each for name in each[2].split(", ")}


@pytest.mark.out_of_sync
def test_each_option_is_in_the_manual_or_is_named_in_the_log(own_lab, keystone, installed):
    lab, options = own_lab, every_option(own_lab.home)
    (lab.home / "server.log").touch()
    credentials = {**keystone.authtoken(), "endpoint": "", "token": ""}
    needed = {
        **dict.fromkeys(("nova", "placement", "ironic", "designate"), credentials),
        "DEFAULT": {"auth_strategy": "keystone"},
        "keystone_authtoken": keystone.authtoken(),
        "cache": {
            "backend": "dogpile.cache.pymemcache",
            "memcache_servers": memcached(lab),
            "tls_enabled": False,
        },
    }
    log = lab.home / "other.log"
    lab.start_server(merged(options, needed), lab.home / "output", program=installed)
    token = keystone.token(keystone.user("member"))
    network = new_network(lab, token).body["network"]
    port = {"port": {"network_id": network["id"], "device_id": str(uuid.uuid4())}}
    assert send(lab, token, "POST", "ports", port).body["port"]["mac_address"][:11] == "fa:16:3e:4f"
    assert "Traceback" not in log.read_text() + lab.server.log.read_text()

    ignored = ignored_in(
        lab.server.log.read_text().replace('", "', "\n").replace('"}', "").splitlines()
    )
    ignored &= ignored_in(agent_settings([lab.server.file]).notices)
    listed = {(each.section, name) for each in option_reference.entries() for name in each.names}
    ours = {
        (section, name)
        for section in options
        for name in options[section]
        if not (re.match(OF_LIBRARIES, section) or name in OF_THE_BUS)
    }
    # Only an agent that runs EVPN reads these.
    listed = {(section, name) for section, name in listed if section != "ovn_evpn"}
    assert (ours - ignored - listed, ignored & listed) == (set(), set())

import importlib.util

import pytest

from deuteron.core.errors import CannotStart
from tests.core.test_config import DATABASE, load

SRIOV = "[ml2]\nmechanism_drivers = sriovnicswitch,ovn\n"
NOTIFY = "[oslo_messaging_notifications]\ndriver = messagingv2\n"


@pytest.mark.parametrize(
    "text",
    [
        "[DEFAULT]\ntransport_url = rabbit://u:p@127.0.0.1\n",
        f"[DEFAULT]\nrpc_workers = 0\n{SRIOV}",
        "[oslo_messaging_notifications]\ndriver = noop\n",
        "[oslo_messaging_notifications]\ndriver =\n",
    ],
)
def test_the_bus_is_left_alone_unless_something_needs_it(tmp_path, text):
    assert load(tmp_path, DATABASE + text).integrations.bus is None


def test_placement_without_credentials_is_named(tmp_path):
    settings = load(tmp_path, f"{DATABASE}[DEFAULT]\nservice_plugins = placement\n")
    assert settings.integrations.placement_api is None
    assert any("[placement] has no auth_type" in line for line in settings.notices)


def test_the_bus_has_its_own_options(tmp_path):
    text = f"[DEFAULT]\nbroker = 127.0.0.1\ntransport_url = rabbit://u:p@$broker\n{SRIOV}"
    settings = load(tmp_path, f"{DATABASE}{text}[oslo_messaging_rabbit]\nheartbeat_rate = 5\n")
    conf = settings.integrations.bus.conf
    assert (conf.transport_url, conf.control_exchange) == ("rabbit://u:p@127.0.0.1", "neutron")
    assert conf.oslo_messaging_rabbit.heartbeat_rate == 5
    assert not [line for line in settings.notices if "Ignored" in line]


@pytest.mark.parametrize(
    ("text", "blamed"),
    [
        (f"[DEFAULT]\ntransport_url = pigeon://u:secret@h\n{SRIOV}", "transport_url: is not a URL"),
        (f"{NOTIFY}transport_url = secret\n", "notifications] transport_url: is not a URL"),
        (f"{SRIOV}[oslo_messaging_rabbit]\nheartbeat_rate = often\n", "rabbit] heartbeat_rate"),
        ("[oslo_messaging_notifications]\ndriver = pigeon\n", "driver: 'pigeon' is not supported"),
        (NOTIFY.replace("v2", "v2,log"), "driver: 'messagingv2,log' is not supported"),
        ("[ironic]\nenable_notifications = true\n", "[ironic] auth_type: is required"),
    ],
)
def test_a_wrong_option_is_named(tmp_path, text, blamed):
    with pytest.raises(CannotStart) as raised:
        load(tmp_path, DATABASE + text)
    assert blamed in str(raised.value)
    assert "secret" not in str(raised.value)


@pytest.mark.parametrize("text", [SRIOV, NOTIFY])
def test_a_missing_extra_is_named(tmp_path, monkeypatch, text):
    monkeypatch.setattr(importlib.util, "find_spec", lambda _name: None)
    with pytest.raises(CannotStart, match=r"install deuteron\[rpc\]"):
        load(tmp_path, DATABASE + text)

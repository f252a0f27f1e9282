import pytest

from deuteron.agent.proxy.limits import Rates
from deuteron.core.config.agent import GuestLimits, agent_settings
from deuteron.core.errors import CannotStart


@pytest.fixture
def read(tmp_path):
    def read(text):
        (tmp_path / "agent.ini").write_text(text)
        return agent_settings([tmp_path / "agent.ini"])

    return read


def test_the_files_of_both_of_neutrons_agents_are_read(read):
    older = read("[DEFAULT]\nstate_path = /srv\nmetadata_workers = 2\nnova_metadata_host = nova")
    assert older.switch.ovsdb_connection == ("unix:/usr/local/var/run/openvswitch/db.sock",)
    assert (older.nova.host, str(older.serving.socket_path)) == ("nova", "/srv/metadata_proxy")
    assert older.notices == ("Ignored in [DEFAULT]: metadata_workers",)
    newer = read("[AGENT]\nextensions = metadata\n[ovn]\novn_nb_private_key = /absent")
    assert newer.switch.ovsdb_connection == ("tcp:127.0.0.1:6640",)


def test_extensions_for_other_agents_are_named_and_do_not_stop_the_start(read):
    settings = read("[agent]\nextensions = fwaas_v2")
    assert settings.warnings[0].endswith("[agent] extensions: not supported, so not run: fwaas_v2")
    assert not settings.liveness.is_ovn_agent


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("[deuteron]\nmetadata_frontend = nginx", "use builtin or haproxy"),
        ("[DEFAULT]\nmetadata_proxy_user = 0", "not served as root"),
        ("[DEFAULT]\nmetadata_proxy_user = no-such", "there is no user no-such"),
        ("[DEFAULT]\nmetadata_proxy_group = 99999999999999", "there is no group"),
        ("[ovs]\novsdb_connection = ssl:127.0.0.1:6640", "needs ssl_key_file"),
        ("[metadata_rate_limiting]\nip_versions = 5", "ip_versions: '5'"),
    ],
)
def test_what_cannot_be_honoured_is_refused_by_name(read, text, complaint):
    with pytest.raises(CannotStart, match=complaint):
        read(text)


def test_both_windows_of_the_rate_limit_slide():
    base = {"base_window_duration": 60, "base_query_rate_limit": 3}
    burst = {"burst_window_duration": 10, "burst_query_rate_limit": 2}
    rates = Rates(GuestLimits(rate_limit_enabled=True, **base, **burst))
    times = [0, 1, 2, 10, 30, 60, 60.5, 61, 500]
    assert [now for now in times if rates.admit("vm", 4, now)] == [0, 1, 10, 60, 61, 500]

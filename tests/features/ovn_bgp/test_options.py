import pytest

from deuteron.core.config.agent import agent_settings
from deuteron.core.config.files import ConfigFiles
from deuteron.core.errors import CannotStart
from deuteron.features.ovn_bgp import options


@pytest.mark.parametrize(
    ("line", "complaint"),
    [
        ("main_router_vrf_id = 254", "main_router_vrf_id.*kernel's own"),
        ("chassis_router_vrf_id = 42", "chassis_router_vrf_id.*equals main_router_vrf_id"),
    ],
)
def test_tables_that_cannot_work_stop_the_start(tmp_path, line, complaint):
    (file := tmp_path / "a.conf").write_text(f"[DEFAULT]\nservice_plugins = ovn-bgp\n[bgp]\n{line}")
    files = ConfigFiles([file])
    with pytest.raises(CannotStart, match=complaint):
        options.check(files, files.read(options.OvnBgpOptions))


@pytest.mark.parametrize(
    ("extensions", "metadata"), [("ovn-bgp", False), ("metadata,ovn-bgp", True)]
)
def test_the_agent_runs_the_extensions_that_are_named(tmp_path, extensions, metadata):
    (file := tmp_path / "agent.ini").write_text(f"[agent]\nextensions = {extensions}")
    settings = agent_settings([file])
    assert (settings.serves_ovn_bgp, settings.serves_metadata) == (True, metadata)
    assert (settings.switch.ovsdb_connection, settings.warnings) == (("tcp:127.0.0.1:6640",), ())

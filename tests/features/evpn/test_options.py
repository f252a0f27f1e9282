import pytest

from deuteron.core.config.agent import agent_settings
from deuteron.core.errors import CannotStart


@pytest.mark.parametrize(
    ("lines", "complaint"),
    [("", "bgp_as: ovn-evpn needs it"), ("bgp_as = 1\nbgp_local_interface = a b", "no interface")],
)
def test_the_agent_refuses_what_frr_could_not_be_told(tmp_path, lines, complaint):
    (file := tmp_path / "a.ini").write_text(f"[agent]\nextensions = ovn-evpn\n[ovn_evpn]\n{lines}")
    with pytest.raises(CannotStart, match=complaint):
        agent_settings([file])

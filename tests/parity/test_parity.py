import pytest

from harness.northbound import has_dynamic_routing
from harness.parity.scenarios import SCENARIOS, assert_as_recorded

# Neutron's rows for these need OVN 26.03.
_NAMES = [name for name in SCENARIOS if name not in ("ovn_bgp", "evpn") or has_dynamic_routing()]


# A router can come before its gateway host has been stored, and is scheduled a moment later.
@pytest.mark.warns("Refusing to bind", "was not scheduled")
@pytest.mark.parametrize("name", _NAMES)
def test_replies_and_rows_equal_those_recorded_from_neutron(own_lab, name):
    assert_as_recorded(own_lab, name)

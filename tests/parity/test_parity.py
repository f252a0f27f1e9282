import pytest

from harness.parity.scenarios import SCENARIOS, assert_as_recorded


# A router can come before its gateway host has been stored, and is scheduled a moment later.
@pytest.mark.warns("Refusing to bind", "was not scheduled")
@pytest.mark.parametrize("name", SCENARIOS)
def test_replies_and_rows_equal_those_recorded_from_neutron(own_lab, name):
    assert_as_recorded(own_lab, name)

import pytest

from harness.parity.scenarios import SCENARIOS, assert_as_recorded


@pytest.mark.warns("Refusing to bind")
@pytest.mark.parametrize("name", SCENARIOS)
def test_replies_and_rows_equal_those_recorded_from_neutron(own_lab, name):
    assert_as_recorded(own_lab, name)

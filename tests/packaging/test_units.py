"""The systemd units. `scripts/conformance node` runs them."""

import re
from pathlib import Path

import pytest

from deuteron.core.cluster.roles import Role

FOLDER = Path(__file__).parents[2] / "packaging"
# Those of Neutron 29's programs whose work a unit takes over, and the distributions' API units.
REPLACED = {
    "deuteron": ("server", "api", "rpc-server", "periodic-workers", "ovn-maintenance-worker"),
    "deuteron-agent": ("ovn-metadata-agent", "ovn-agent"),
    "deuteron-vpn-agent": ("ovn-vpn-agent",),
}


def values(unit, prefix):
    lines = re.findall(rf"^{prefix}=(.*)", (FOLDER / f"{unit}.service").read_text(), re.M)
    return " ".join(lines).split()


def test_the_server_has_every_role_unless_the_operator_chooses():
    (roles,) = values("deuteron", "Environment=ROLES")
    assert set(roles.split(",")) == set(Role)


@pytest.mark.parametrize("unit", REPLACED)
def test_a_unit_starts_only_after_what_it_replaces_has_stopped(unit):
    replaced = {f"neutron-{name}.service" for name in REPLACED[unit]}
    assert set(values(unit, "Conflicts")) == replaced
    # Without an order, systemd would stop the one and start the other at the same time.
    assert set(values(unit, "After")) >= replaced

"""The systemd units. `scripts/conformance node` runs them."""

import re
from pathlib import Path

import pytest

from deuteron.core.cluster.roles import Role
from deuteron.lab.processes import run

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


def test_the_server_reads_debians_directory_first_and_its_own_file_last(tmp_path):
    text = (FOLDER / "deuteron.service").read_text().replace("\\\n", " ")
    (script,) = re.findall(r"^ExecStart=sh -c '(.*)'$", text, re.M)
    script = script.replace("$$", "$").replace("/etc/neutron", str(tmp_path))

    def flags():
        argv = ["sh", "-c", script.replace("deuteron serve", "echo")]
        return run(argv, {"ROLES": "api", "CONFIG": "--config-file main"}).split()[2:]

    assert flags() == ["--config-file", "main"]
    (first := tmp_path / "server.conf.d").mkdir()
    (last := tmp_path / "deuteron.conf").touch()
    assert flags() == f"--config-dir {first} --config-file main --config-file {last}".split()

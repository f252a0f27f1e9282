"""The systemd units."""

import re
from pathlib import Path

from deuteron.model.roles import Role

FOLDER = Path(__file__).parents[2] / "packaging"


def test_the_server_has_every_role_unless_the_operator_chooses():
    (roles,) = re.findall(
        r"^Environment=ROLES=(.*)", (FOLDER / "deuteron.service").read_text(), re.M
    )
    assert set(roles.split(",")) == set(Role)

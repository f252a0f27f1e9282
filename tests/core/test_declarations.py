"""What keeps a new feature from going wrong silently."""

import subprocess
import sys

import pytest

from deuteron.core.ovn.rows import DesiredRow
from deuteron.core.reconcile.northbound import Northbound
from deuteron.features.ports.tables import PORT_KEY
from deuteron.registry import REGISTRY
from harness.debian import REPOSITORY

MISTAKES = {
    "port.hots": "attr-defined",
    "Port.hots": "attr-defined",
    "Port(hots='')": "call-arg",
    "replace(port, hots='')": "call-arg",
    "replace(port, host=1)": "arg-type",
    "records.get(ctx, PORT, port.network_id)": "misc",
    "PortRequest(hots='')": "typeddict-unknown-key",
}
PROGRAM = """from dataclasses import replace
from deuteron.core.resources import records
from deuteron.core.resources.context import Context
from deuteron.features.ports.requests import PortRequest
from deuteron.features.ports.tables import PORT, Port
def mistaken(ctx: Context, port: Port) -> None:
"""


@pytest.mark.parametrize(
    ("columns", "named"),
    [({"options": {"new": "1"}}, "options:new"), ({"dynamic_addresses": ""}, "dynamic_addresses")],
)
def test_a_projection_cannot_write_what_no_feature_owns(columns, named):
    row = DesiredRow(PORT_KEY.anchor("port"), columns)

    with pytest.raises(ValueError, match=f"no feature owns Logical_Switch_Port {named}"):
        Northbound(REGISTRY).tables[row.id.table].require_declared(row)


@pytest.mark.thorough
def test_mypy_sees_a_misspelt_column_and_another_resources_id():
    program = PROGRAM + "".join(f"    {line}\n" for line in MISTAKES)
    argv = [
        sys.executable,
        "-m",
        "mypy",
        "--config-file=",
        "--follow-imports=silent",
        "-c",
        program,
    ]

    done = subprocess.run(
        [*argv, "--cache-dir=.mypy_cache/mistakes"], cwd=REPOSITORY, capture_output=True, text=True
    )

    errors = [line for line in done.stdout.splitlines() if ": error: " in line]
    assert [line.rpartition("[")[2].rstrip("]") for line in errors] == [*MISTAKES.values()], (
        done.stdout
    )

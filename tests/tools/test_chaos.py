"""A short run of `scripts/chaos`, and one that it must fail."""

import subprocess
import sys
from pathlib import Path

import pytest


def chaos(*args):
    argv = [sys.executable, "-m", "tools.chaos", "--workers=1", *args]
    return subprocess.run(argv, cwd=Path(__file__).parents[2], capture_output=True, text=True)


@pytest.mark.timeout(400)
@pytest.mark.thorough
def test_a_short_run_loses_nothing():
    done = chaos("--operations=400", "--faults=7", "--sql=mariadb")
    assert done.returncode == 0, done.stdout + done.stderr
    for words in "7 faults", "1 NB commit replies lost", "1 SQL commit replies lost":
        assert words in done.stdout


@pytest.mark.timeout(400)
@pytest.mark.thorough
def test_the_auditor_sees_a_port_that_is_open_for_one_transaction():
    done = chaos("--operations=100", "--faults=0", "--without=atomic-membership")
    assert done.returncode == 1
    assert "is outside default-deny in state" in done.stdout, done.stdout + done.stderr

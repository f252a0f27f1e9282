"""Other projects' programs. Each file here pins one environment, which goes under `.tools/`."""

import subprocess

from deuteron.lab.processes import LabError
from harness.keystone import TOOLS


def install(name, *more):
    """Returns that environment's Python. `more` is as for `scripts/setup`."""
    if subprocess.run([TOOLS.with_name("scripts") / "setup", "--dev", name, *more]).returncode:
        raise LabError(f"Cannot install {name}")
    return TOOLS / name / "bin/python"

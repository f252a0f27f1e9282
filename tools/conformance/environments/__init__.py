"""Other projects' programs. Each file here pins one environment, which goes under `.tools/`."""

import subprocess

from deuteron.lab.processes import LabError
from harness.keystone import TOOLS


def install(name):
    """Returns that environment's Python."""
    if subprocess.run([TOOLS.with_name("scripts") / "setup", "--dev", name]).returncode:
        raise LabError(f"Cannot install {name}")
    return TOOLS / name / "bin/python"

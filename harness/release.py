"""The last release's code, from git's history. It runs on this environment's libraries."""

import sys
from pathlib import Path

from deuteron.lab.processes import LabError, run

COMMIT = "055520db36187da6c91ab79b2f3fc89f2dc8c124"
SCHEMA = "0001"

_GIT = ("git", "-C", Path(__file__).parents[1])


def unpack(folder):
    """Returns the command line that stands for `deuteron`."""
    try:
        run([*_GIT, "cat-file", "-e", COMMIT])
    except LabError:
        raise LabError(
            f"This clone lacks the released commit: run `git fetch --depth=1 origin {COMMIT}`, "
            "or `git fetch --unshallow`"
        ) from None
    run([*_GIT, "archive", f"--output={folder}/release.tar", COMMIT, "src"])
    run(["tar", "-xf", folder / "release.tar", "-C", folder])
    return ["env", f"PYTHONPATH={folder}/src", sys.executable, "-P", "-m", "deuteron"]

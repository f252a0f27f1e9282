"""Installs Deuteron as an operator would: from a wheel, and without the development group."""

import shutil
import tempfile
from pathlib import Path

from harness.debian import REPOSITORY, run

UV = shutil.which("uv") or REPOSITORY / ".tools/bin/uv"


def make_environment(folder, python, extras):
    """Returns its `deuteron` command."""
    run([UV, "venv", "--no-project", "--python", python, folder])
    install(extras, "--python", folder / "bin/python", "--compile-bytecode")
    return folder / "bin/deuteron"


def install(extras, *options):
    """The options tell `uv pip install` where. Libraries get the versions of the lock file."""
    with tempfile.TemporaryDirectory() as folder:
        pins = Path(folder, "pins.txt")
        export = ["export", "--frozen", "--all-extras", "--no-emit-project", "--no-hashes"]
        run([UV, *export, "--project", REPOSITORY, "--output-file", pins])
        run([UV, "build", "--wheel", "--out-dir", folder, REPOSITORY])
        (wheel,) = Path(folder).glob("*.whl")
        run([UV, "pip", "install", "--constraints", pins, *options, f"{wheel}[{extras}]"])

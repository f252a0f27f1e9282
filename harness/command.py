"""Runs `deuteron` as an operator would, on a lab's files."""

import json
import sys

from deuteron.lab.installation import PREFIX_VARIABLE, Installation
from deuteron.lab.processes import attempt


def deuteron(lab, *args, file=None, env=None):
    argv = [sys.executable, "-m", "deuteron", *args, f"--config-file={file or lab.server.file}"]
    own = {"XDG_CACHE_HOME": str(lab.home), PREFIX_VARIABLE: str(Installation().prefix)}
    return attempt(argv, {**own, **(env or {})}, timeout=120)


def deuteron_json(lab, *args, file=None):
    done = deuteron(lab, *args, "--json", file=file)
    assert done.stdout, done.stderr
    return json.loads(done.stdout)

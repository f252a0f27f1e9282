"""Runs `deuteron` as an operator would, on a lab's files."""

import json
import subprocess
import sys

from deuteron.lab.processes import environment


def deuteron(lab, *args):
    argv = [sys.executable, "-m", "deuteron", *args, f"--config-file={lab.server.file}"]
    env = environment({"XDG_CACHE_HOME": str(lab.home)})
    return subprocess.run(argv, env=env, capture_output=True, text=True, timeout=120)


def deuteron_json(lab, *args):
    done = deuteron(lab, *args, "--json")
    assert done.stdout, done.stderr
    return json.loads(done.stdout)

"""Runs the checks, and writes each one's name and failure to the second serial port."""

import json
import termios
import traceback
from contextlib import ExitStack
from pathlib import Path

from .checks import ALL
from .machine import Node

with ExitStack() as stack, Path("/dev/ttyS1").open("w") as results:
    node = Node(stack)
    for name, check in ALL.items():
        print(f"Checking: {name}", flush=True)
        try:
            check(node)
            failure = ""
        except Exception:
            failure = traceback.format_exc()
        print(json.dumps([name, failure]), file=results, flush=True)
        termios.tcdrain(results)

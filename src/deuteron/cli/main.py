"""The `deuteron` command. Each subcommand is imported only when it runs, to start quickly."""

import argparse
import gc
import importlib
import json
import signal
import sys
from collections.abc import Sequence
from typing import NoReturn

from deuteron.cli.arguments import build_parser
from deuteron.core.errors import CannotStart

_DAEMONS = ("serve:serve", "agent:agent")
# Rows and replicas hold no cycles, and Python's 700 has it search them again and again.
_OBJECTS_BETWEEN_COLLECTIONS = 50_000


def main(argv: Sequence[str] | None = None) -> NoReturn:
    execute(build_parser().parse_args(argv))


def execute(args: argparse.Namespace) -> NoReturn:
    # Log rotation sends it. Log files are reopened without it.
    if args.action in _DAEMONS:
        signal.signal(signal.SIGHUP, signal.SIG_IGN)
    module, _, function = args.action.partition(":")
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    try:
        sys.exit(getattr(importlib.import_module(f"deuteron.cli.{module}"), function)(args))
    except CannotStart as error:
        # A fault that was found has the same exit status.
        if getattr(args, "json", False):
            print(json.dumps({"error": {"message": str(error)}}))
        sys.exit(f"deuteron: {error}")
    except KeyboardInterrupt:
        sys.exit(130)

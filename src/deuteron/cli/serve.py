"""Runs the server."""

from argparse import Namespace

from deuteron.server import start


def serve(args: Namespace) -> int:
    start.serve(args.sources, args.roles, has_monitor=args.has_monitor)
    return 0

"""Command-line arguments that several tools take."""

import argparse
from pathlib import Path

from harness.sql_servers import SQL_SERVERS


def between(least, most):
    """A `type`. With `choices=range(...)`, argparse's refusal would list every number."""

    def number(text):
        if not (text.isdecimal() and least <= int(text) <= most):
            raise argparse.ArgumentTypeError(f"must be a number from {least} to {most}")
        return int(text)

    return number


def add_database(parser):
    parser.add_argument("--database", choices=SQL_SERVERS, default="sqlite")


def add_out(parser, default="conformance-results", holds="verdicts and logs"):
    """`args.out` is absolute, since the programs that write there have other working folders."""
    parser.add_argument(
        "--out",
        type=lambda text: Path(text).resolve(),
        default=default,
        metavar="FOLDER",
        help=f"for {holds} (default: %(default)s)",
    )

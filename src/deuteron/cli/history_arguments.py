"""The arguments of `history`, `find` and `purge`, and the address that `explain` takes."""

import argparse
import os
import re
from collections.abc import Callable

from deuteron.core.findings import EXPLAINED_KINDS


def history_options(history: argparse.ArgumentParser) -> None:
    history.epilog = (
        "It also knows deleted resources. The exit status is 1 if there is no entry. "
        "Example: deuteron history port web-1 --config-file neutron.conf"
    )
    kinds = "port, network, subnet, router, floatingip, security_group, ..."
    history.add_argument("kind", type=_text, metavar="KIND", help=kinds)
    name = "its id or name; a floating IP's address"
    history.add_argument("name", type=_text, metavar="NAME", help=name)
    history.add_argument("--project", type=_text, metavar="ID", help="only this project's")
    limit = "the newest N entries (default: 100)"
    history.add_argument("--limit", type=_up_to(100_000), default=100, metavar="N", help=limit)
    marker = "only entries that are older than this one"
    history.add_argument("--marker", type=_up_to(2**63 - 1), metavar="N", help=marker)


def find_options(find: argparse.ArgumentParser) -> None:
    find.epilog = (
        "It knows fixed addresses, floating IPs and routers' SNAT addresses. The exit status is 1 "
        "if nothing has it. Example: deuteron find 203.0.113.7 --at 2026-05-01T13:45:00Z"
    )
    find.add_argument("address", type=_text, metavar="ADDRESS", help="an IP address, or a MAC")
    at = "ISO 8601, in UTC unless it has an offset; or an age such as 90m, 6h or 2d (default: now)"
    find.add_argument("--at", type=_text, metavar="TIME", help=at)
    find.add_argument("--project", type=_text, metavar="ID", help="only this project's")


def purge_options(purge: argparse.ArgumentParser) -> None:
    purge.epilog = (
        "Whatever another project uses stays, and the exit status is then 1. "
        "An interrupted purge goes on when it is run again."
    )
    project = "its id; Keystone need not have it"
    purge.add_argument("project", type=_text, metavar="PROJECT", help=project)
    purge.add_argument("--dry-run", action="store_true", help="only list the project's resources")
    purge.add_argument("--yes", action="store_true", help="do not ask")


def explain_subject(explain: argparse.ArgumentParser) -> None:
    kinds = f"one of {', '.join(EXPLAINED_KINDS)}; or an IP address or a MAC, without NAME"
    explain.add_argument("kind", type=_kind_or_address, metavar="KIND|ADDRESS", help=kinds)
    name = explain.add_argument(
        "name", metavar="NAME", help="its id, name or address; a server's id"
    )
    # With nargs="?", an option between KIND and NAME would no longer be accepted.
    name.required = False
    explain.set_defaults(refuse=explain.error)


def _kind_or_address(text: str) -> str:
    if text not in EXPLAINED_KINDS and not re.fullmatch(r"[0-9A-Fa-f]*[.:-][0-9A-Fa-f.:-]*", text):
        kinds = ", ".join(EXPLAINED_KINDS)
        raise argparse.ArgumentTypeError(f"{text!a} is no address, and none of {kinds}")
    return text


def _text(text: str) -> str:
    """Bytes that are not UTF-8 can be sent to no database."""
    if not text or os.fsencode(text).decode(errors="replace") != text:
        raise argparse.ArgumentTypeError(f"{text!a} is empty, or not UTF-8")
    return text


def _up_to(most: int) -> Callable[[str], int]:
    def parse(text: str) -> int:
        if not (text.isascii() and text.isdecimal() and len(text) < 20 and 0 < int(text) <= most):
            raise argparse.ArgumentTypeError(f"{text} is not a number from 1 to {most}")
        return int(text)

    return parse

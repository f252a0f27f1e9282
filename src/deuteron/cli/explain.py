"""Says why a port, a router, a floating IP or a server's network does not work."""

from argparse import Namespace

import msgspec

from deuteron.admin.database import opened
from deuteron.admin.explain import explanation
from deuteron.cli.findings import print_advice, print_findings
from deuteron.cli.terminal import console, print_json
from deuteron.core.findings import EXPLAINED_KINDS, Explanation
from deuteron.core.text import escape_control


def run(args: Namespace) -> int:
    if (args.kind in EXPLAINED_KINDS) == (args.name is None):
        args.refuse("give a KIND and a NAME, or only an ADDRESS")
    if args.name is None:
        args.kind, args.name = "address", args.kind
    with opened(args.sources) as database:
        found = explanation(database.settings, args.kind, args.name)
    if args.json:
        print_json({"explanation": msgspec.to_builtins(found)})
    else:
        _print(found)
    return 1 if found.cause else 0


def _print(found: Explanation) -> None:
    for number, chain in enumerate(found.chains):
        title = (
            f"{chain.kind} {chain.name} ({chain.id})" if chain.name else f"{chain.kind} {chain.id}"
        )
        console.print("\n" * bool(number) + escape_control(title), style="bold")
        print_findings(chain.links)
        print_advice(chain.links)
    if not found.cause:
        console.print("\nNothing is broken. `deuteron trace` tells whether traffic is allowed.")

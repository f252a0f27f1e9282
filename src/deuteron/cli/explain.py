"""Says why a port, a router, a floating IP or a server's network does not work."""

from argparse import Namespace
from functools import partial

import msgspec

from deuteron.cli.direct import opened, print_json
from deuteron.cli.looking import look, print_advice, print_findings
from deuteron.cli.terminal import console
from deuteron.model.findings import Explanation
from deuteron.model.text import harmless
from deuteron.ops.explain.subjects import explain


def run(args: Namespace) -> int:
    with opened(args) as direct:
        found = look(direct.settings, partial(explain, kind=args.kind, name=args.name))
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
        console.print("\n" * bool(number) + harmless(title), style="bold")
        print_findings(chain.links)
        print_advice(chain.links)
    if not found.cause:
        console.print("\nNothing is broken. `deuteron trace` tells whether traffic is allowed.")

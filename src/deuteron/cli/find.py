"""Says who has an address or a MAC, or had it."""

from argparse import Namespace
from functools import partial

from deuteron.admin.database import opened
from deuteron.cli.terminal import console, print_json
from deuteron.core.json import Json
from deuteron.core.text import escape_control
from deuteron.features.history import holders

_USES = {
    "fixed": "port",
    "router_interface": "router interface",
    "floating": "floating IP",
    "snat": "SNAT address of router",
    "router_gateway": "gateway, without SNAT, of router",
}


def run(args: Namespace) -> int:
    ask = partial(holders.find, text=args.address, when=args.at, project_id=args.project)
    with opened(args.sources) as database:
        found = database.read(ask)
    if args.json:
        print_json(found)
    else:
        _print(found)
    return 0 if found["holders"] else 1


def _print(found: Json) -> None:
    for number, holder in enumerate(found["holders"]):
        title = " ".join(filter(None, (_USES[holder["use"]], holder["name"], holder["id"])))
        console.print("\n" * bool(number) + escape_control(title), style="bold")
        for name, value in _details(holder).items():
            if value:
                console.print(escape_control(f"  {name:<9}{value}"))
    if not found["holders"]:
        verb = f"is recorded with {found['address']} at {found['at']}"
        console.print(f"Nothing {verb if found['at'] else 'has ' + found['address']}.")
    if found["truncated"]:
        console.print("\nThere are more. Choose among them with --project.", style="yellow")
    if not found["complete"]:
        note = "The history does not reach back so far, so this may be incomplete or out of date."
        console.print(f"\n{note}", style="yellow")


def _details(holder: Json) -> dict[str, str | None]:
    target = holder["target"]
    device = target or (holder if holder["use"] == "fixed" else {})
    return {
        "project": holder["project_id"],
        "held": f"from {holder['since']} until {holder['until'] or 'now'}",
        "network": holder["network_id"],
        "MAC": holder["mac_address"],
        "router": holder["router_id"] if holder["kind"] != "router" else None,
        "leads to": target
        and f"{target['fixed_ip_address']} of port {target['name']} {target['port_id']}",
        "device": f"{device.get('device_owner', '')} {device.get('device_id', '')}".strip(),
    }

"""The subcommands and their flags. Each names its function as `action`."""

import argparse
import contextlib
from importlib.metadata import version
from pathlib import Path
from typing import Any

from deuteron.cli import history_arguments
from deuteron.core.cluster.roles import Role

_SYNC_MODES = (
    "log only compares; repair makes the database win; migrate first converts the networks and "
    "ports that came from ML2/OVS (default: log)"
)


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        "deuteron", description="OpenStack Networking on OVN.", allow_abbrev=False
    )
    parser.add_argument("--version", action="version", version=f"deuteron {version('deuteron')}")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    serve = _command(commands, "serve", "serve:serve", "Serve the API and program OVN.")
    add_config_options(serve)
    serve.add_argument(
        "--roles", type=_roles, default=set(Role), help=f"some of {','.join(Role)} (default: all)"
    )
    serve.set_defaults(has_monitor=True)
    sync = _command(commands, "sync", "sync:run", "Compare OVN with the database, or repair it.")
    add_config_options(sync)
    _json_option(sync)
    sync.add_argument(
        "--mode", choices=("log", "repair", "migrate"), default="log", help=_SYNC_MODES
    )
    sync.add_argument("resource", nargs="?", metavar="ID", help="only this resource")
    sync.epilog = "The exit status is 1 if a difference is left."
    _adopt_options(_command(commands, "adopt", "adopt:run", "Take a cloud over from Neutron."))
    db = _command(commands, "db", "", "Manage the SQL database.")
    db_commands = db.add_subparsers(required=True, metavar="COMMAND")
    add_config_options(
        _command(db_commands, "upgrade", "db:upgrade", "Create or upgrade the tables.")
    )
    add_config_options(
        _command(commands, "agent", "agent:agent", "Serve metadata, or run VPNs, on a host.")
    )

    launchers = _command(
        commands, "launchers", "launchers:write", "Write programs with Neutron's names and flags."
    )
    launchers.add_argument("folder", type=Path, metavar="DIR", help="one that has no real Neutron")

    _looking_commands(commands)
    _history_commands(commands)
    _gateway_commands(_command(commands, "gateways", "", "Manage the hosts that carry gateways."))

    demo = _command(commands, "demo", "demo:demo", "Boot two guests on a private OVN, and time it.")
    _ovn_prefix_option(demo)
    _dev_commands(_command(commands, "dev", "dev:run", "Run an embedded cloud until interrupted."))
    return parser


def _looking_commands(commands: Any) -> None:
    explain = _command(commands, "explain", "explain:run", "Say why something does not work.")
    explain.epilog = (
        "It walks from SQL through OVN and the host to Nova, DHCP and metadata, names the first "
        "broken link and says what to do. The exit status is 1 if a link is broken. "
        "Example: deuteron explain port web-1 --config-file neutron.conf"
    )
    history_arguments.explain_subject(explain)
    doctor = _command(commands, "doctor", "doctor:run", "Check the whole cloud.")
    doctor.epilog = (
        "It checks the files, the databases, ovn-northd, the workers and their backlog, the hosts, "
        "gateways and subnets, and changes nothing. The exit status is 1 if something is broken."
    )
    trace = _command(commands, "trace", "trace:run", "Say whether traffic passes, and why.")
    trace.epilog = (
        "It asks ovn-trace about a new connection and its reply, and names the routers, NAT and "
        "security group rules on the way. The exit status is 1 if it does not "
        "pass. Example: deuteron trace web-1 db-1 --tcp 5432 --config-file neutron.conf"
    )
    ends = "a port's name or id, or an address"
    trace.add_argument("source", metavar="FROM", help=f"{ends} outside of the cloud")
    trace.add_argument("target", metavar="TO", help=ends)
    protocols = trace.add_mutually_exclusive_group()
    for protocol in ("tcp", "udp"):
        protocols.add_argument(f"--{protocol}", type=_port, metavar="N", help="to this port")
    protocols.add_argument("--icmp", action="store_true", help="a ping (the default)")
    trace.add_argument("--live", action="store_true", help="also send one real packet")
    _ovn_prefix_option(trace)
    traffic = _command(commands, "traffic", "traffic:show", "Show the bytes that were counted.")
    traffic.add_argument("kind", choices=("port", "floatingip", "router"))
    traffic.add_argument("name", metavar="NAME", help="its id, name or address")
    flows = _command(commands, "flows", "traffic:show_flows", "Show dropped and accepted flows.")
    flows.add_argument("name", metavar="PORT", help="its id or name")
    for command in (explain, doctor, trace, traffic, flows):
        add_config_options(command)
        _json_option(command)


def _history_commands(commands: Any) -> None:
    for name, summary, add_options in (
        ("history", "Show who changed a resource.", history_arguments.history_options),
        ("find", "Say who has an address, or had it.", history_arguments.find_options),
        ("purge", "Delete all of a project's resources.", history_arguments.purge_options),
    ):
        add_options(command := _command(commands, name, f"{name}:run", summary))
        add_config_options(command)
        _json_option(command)


def _port(text: str) -> int:
    if not (text.isascii() and text.isdecimal() and len(text) < 6 and 0 < int(text) < 2**16):
        raise argparse.ArgumentTypeError(f"{text} is not a number from 1 to 65535")
    return int(text)


def _adopt_options(adopt: argparse.ArgumentParser) -> None:
    adopt.epilog = (
        "Close Neutron's API to writers, and run this with an admin's OS_* variables and with "
        "Neutron's files, plus one that names an empty database. It copies every resource or none, "
        "and changes neither Neutron nor OVN. Then stop Neutron, and start `deuteron serve` on the "
        "same files. The exit status is 1 if something stops the adoption."
    )
    add_config_options(adopt)
    _json_option(adopt)
    adopt.add_argument("--os-cloud", metavar="NAME", help="take the credentials from clouds.yaml")
    adopt.add_argument("--endpoint", metavar="URL", help="Neutron's (default: from the catalog)")
    dry_run = "only say what cannot be carried over, and which rows in OVN would change"
    adopt.add_argument("--dry-run", action="store_true", help=dry_run)
    without = "accept the loss of what stopped it under this name; repeatable"
    adopt.add_argument("--without", action="append", default=[], metavar="NAME", help=without)
    changes = "instead, list what has changed since the adoption, for the way back"
    adopt.add_argument("--changes", action="store_true", help=changes)


def _gateway_commands(gateways: argparse.ArgumentParser) -> None:
    commands = gateways.add_subparsers(required=True, metavar="COMMAND")
    show = _command(commands, "list", "gateways:show", "Show the hosts, and the routers on them.")
    drain = _command(commands, "drain", "gateways:drain", "Move all routers off a host.")
    undrain = _command(commands, "undrain", "gateways:drain", "Let a host be a standby again.")
    rebalance = _command(commands, "rebalance", "gateways:rebalance", "Even out the routers.")
    drain.epilog = "If no other host can carry a router, nothing changes, and the exit status is 1."
    drain.add_argument("--partial", action="store_true", help="move the other routers even then")
    undrain.set_defaults(partial=False)
    for command in (show, drain, undrain, rebalance):
        add_config_options(command)
        _json_option(command)
    for command in (drain, undrain):
        command.add_argument("host", metavar="HOST", help="as `gateways list` names it")
        command.set_defaults(is_drained=command is drain)
    for command in (drain, undrain, rebalance):
        command.add_argument("--dry-run", action="store_true", help="only say what would move")
    rebalance.add_argument(
        "--pace", type=_seconds, default=1.0, metavar="SECONDS", help="between moves (default: 1)"
    )


def _json_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print JSON")


def _roles(text: str) -> set[Role]:
    try:
        return {Role(word.strip()) for word in text.split(",")}
    except ValueError:
        raise argparse.ArgumentTypeError(f"{text} is not some of {','.join(Role)}") from None


def _seconds(text: str) -> float:
    with contextlib.suppress(ValueError):
        if 0 <= float(text) <= 3600:
            return float(text)
    raise argparse.ArgumentTypeError(f"{text} is not a number from 0 to 3600")


def _dev_commands(dev: argparse.ArgumentParser) -> None:
    _ovn_prefix_option(dev)
    port = "the API's, on 127.0.0.1 (default: 9696)"
    dev.add_argument("--port", type=_port, default=9696, metavar="N", help=port)
    hosts = "how many hosts for guests, from 0 to 8 (default: 2)"
    dev.add_argument("--hosts", type=int, default=2, choices=range(9), metavar="N", help=hosts)
    data_help = "where the cloud is kept (default: ~/.local/share/deuteron/dev)"
    dev.add_argument("--data", type=Path, metavar="DIR", help=data_help)
    sample = "build a small cloud with traffic and faults, which is not kept"
    dev.add_argument("--sample", action="store_true", help=sample)
    dev.add_argument(
        "--keystone",
        type=Path,
        nargs="?",
        const=Path(".tools/keystone"),
        metavar="DIR",
        help="sign in through the Keystone of this Python environment (default: .tools/keystone)",
    )
    commands = dev.add_subparsers(metavar="COMMAND")
    boot = _command(commands, "boot", "dev:boot", "Boot a guest on a port of the running cloud.")
    run = _command(commands, "exec", "dev:execute", "Run a command in a port's guest.")
    stop = _command(commands, "stop", "dev:stop", "Remove a port's guest, and unbind the port.")
    for command in (boot, run, stop):
        command.add_argument("guest", metavar="PORT", help="the port's name or id")
        command.add_argument(
            "--data", type=Path, metavar="DIR", default=argparse.SUPPRESS, help=data_help
        )
    boot.add_argument("--host", help="host-1, host-2, ... (default: the emptiest)")
    run.add_argument("command", nargs="+", metavar="COMMAND", help="put -- before it")


def _command(commands: Any, name: str, action: str, summary: str) -> argparse.ArgumentParser:
    # An abbreviation that works today would break when a later release adds a similar option.
    parser: argparse.ArgumentParser = commands.add_parser(
        name, help=summary, description=summary, allow_abbrev=False
    )
    parser.set_defaults(action=action)
    return parser


def add_config_options(parser: argparse.ArgumentParser) -> None:
    shared: dict[str, Any] = {"dest": "sources", "action": "append", "default": []}
    parser.add_argument(
        "--config-file", type=Path, metavar="FILE", help="repeatable; later ones win", **shared
    )
    parser.add_argument(
        "--config-dir", type=_folder, metavar="DIR", help="its *.conf files, sorted", **shared
    )


def _folder(text: str) -> Path:
    try:
        if Path(text).is_dir():
            return Path(text)
    except OSError as error:
        raise argparse.ArgumentTypeError(f"{text}: {error.strerror}") from None
    raise argparse.ArgumentTypeError(f"{text} is not a folder")


def _ovn_prefix_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--ovn-prefix",
        type=Path,
        metavar="DIR",
        help="where OVN is installed (default: $DEUTERON_OVN_PREFIX, or the system's)",
    )

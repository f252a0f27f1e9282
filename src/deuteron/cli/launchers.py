"""Programs with Neutron's names and flags, for tools that launch Neutron by name."""

import argparse
import os
import shlex
import sys
from argparse import Namespace
from collections.abc import Callable
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import NoReturn

from deuteron.cli import neutron_flags
from deuteron.cli.main import execute
from deuteron.cli.neutron_flags import SetOption
from deuteron.core.cluster.roles import Role
from deuteron.core.errors import CannotStart
from deuteron.settings import read_settings

_MARK = "# Written by `deuteron launchers`."
_WSGI = f"{_MARK}\nfrom deuteron.wsgi import application\n"
# For `wsgi-file`, and for `module = neutron.wsgi.api:application` with the folder on the path.
_PYTHON_FILES = {
    "neutron-api": _WSGI,
    "neutron/wsgi/api.py": _WSGI,
    "neutron/wsgi/__init__.py": f"{_MARK}\n",
    "neutron/__init__.py": f"{_MARK}\n",
}


def _server(roles: set[Role], flags: argparse.ArgumentParser) -> None:
    # Neutron's workers run beside its server on the same files, and only one can have the port.
    flags.set_defaults(action="serve:serve", roles=roles, has_monitor=Role.API in roles)


def _agent(flags: argparse.ArgumentParser) -> None:
    flags.set_defaults(action="agent:agent")


def _metadata_agent(flags: argparse.ArgumentParser) -> None:
    # They are for another agent that reads the same file.
    os.environ["OS_AGENT__EXTENSIONS"] = ""
    _agent(flags)


def _vpn_agent(flags: argparse.ArgumentParser) -> None:
    os.environ["OS_DEUTERON__AGENT_SERVICES"] = "vpn"
    _agent(flags)


def _db_manage(flags: argparse.ArgumentParser) -> None:
    flags.add_argument("--subproject", help="all have their tables in one schema")
    flags.add_argument("--database-connection", action=SetOption, dest="database.connection")
    commands = flags.add_subparsers(required=True, metavar="COMMAND")
    upgrade = commands.add_parser("upgrade", help="create or upgrade the tables")
    upgrade.set_defaults(action="db:upgrade")
    upgrade.add_argument("revision", nargs="?", choices=("head", "heads"))
    for phase in ("--expand", "--contract"):
        upgrade.add_argument(phase, action="store_true", help="the same: an upgrade only adds")
    offline = commands.add_parser("has_offline_migrations", help="there never are any")
    offline.set_defaults(action="launchers:report_offline_migrations")


def report_offline_migrations(_args: Namespace) -> int:
    print("No offline migrations pending.")
    return 0


def _sync_util(flags: argparse.ArgumentParser) -> None:
    options = ["ovn.neutron_sync_mode", "database.connection"]
    for database in ("nb", "sb"):
        parts = ("connection", "private_key", "certificate", "ca_cert")
        options += [f"ovn.ovn_{database}_{part}" for part in parts]
    for option in options:
        flag = f"--{option.replace('.', '-')}"
        flags.add_argument(flag, action=SetOption, dest=option, metavar="VALUE")
    flags.set_defaults(action="launchers:sync", json=False, resource=None)


def sync(args: Namespace) -> int:
    from deuteron.cli import sync

    args.mode = read_settings(args.sources).reconciling.neutron_sync_mode
    if args.mode == "off":
        raise CannotStart("[ovn] neutron_sync_mode is off; use --ovn-neutron_sync_mode log|repair")
    status = sync.run(args)
    # Deployers' jobs expect a mere comparison to succeed.
    return 0 if args.mode == "log" else status


_PROGRAMS: dict[str, Callable[[argparse.ArgumentParser], None]] = {
    "neutron-server": partial(_server, set(Role)),
    "neutron-rpc-server": partial(_server, {Role.RPC}),
    "neutron-periodic-workers": partial(_server, {Role.PERIODIC}),
    "neutron-ovn-maintenance-worker": partial(_server, {Role.MAINTENANCE, Role.PERIODIC}),
    "neutron-db-manage": _db_manage,
    "neutron-ovn-db-sync-util": _sync_util,
    "neutron-ovn-metadata-agent": _metadata_agent,
    "neutron-ovn-agent": _agent,
    "neutron-ovn-vpn-agent": _vpn_agent,
}


def launch(program: str) -> NoReturn:
    flags = neutron_flags.parser(program, "Deuteron, under one of Neutron's names.")
    flags.add_argument("--version", action="version", version=f"deuteron {version('deuteron')}")
    _PROGRAMS[program](flags)
    args = flags.parse_args()
    args.sources = neutron_flags.sources(program, args.sources)
    execute(args)


def write(args: Namespace) -> int:
    python = shlex.quote(sys.executable)
    files = _PYTHON_FILES | {
        # The shell reads the second line as a command, and Python as a string. A `#!` line
        # could not hold every path.
        name: f"#!/bin/sh\n'''exec' {python} -P \"$0\" \"$@\"\n' '''\n{_MARK}\n"
        f"from deuteron.cli.launchers import launch\n\nlaunch({name!r})\n"
        for name in _PROGRAMS
    }
    try:
        for path in (args.folder / name for name in files):
            if path.is_symlink() or (path.exists() and _MARK.encode() not in path.read_bytes()):
                raise CannotStart(f"{path} is another program's; choose a folder without Neutron")
        for name, text in files.items():
            path = Path(args.folder, name)
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text, "utf-8")
            path.chmod(0o755 if name in _PROGRAMS else 0o644)
    except OSError as error:
        raise CannotStart(f"{error.filename}: {error.strerror}") from None
    print(f"Wrote {', '.join([*_PROGRAMS, 'neutron-api'])} to {args.folder}.")
    return 0

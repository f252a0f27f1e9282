"""The embedded cloud, kept running, and the commands that talk to it from other terminals.

Only its SQLite file is kept. OVN starts empty each time, and is filled from that.
"""

import fcntl
import json
import os
import shlex
import socket
from argparse import Namespace
from functools import partial
from pathlib import Path
from typing import Any, NoReturn, TextIO

from deuteron.cli.terminal import console, progress_bars
from deuteron.cli.timeline import Timeline, clean_up_on_signals
from deuteron.lab import sample
from deuteron.lab.cloud import Lab
from deuteron.lab.console import OUTSIDE, GuestConsole
from deuteron.lab.hosts import PHYSNET, NoHosts
from deuteron.lab.installation import Installation
from deuteron.lab.keystone import Keystone
from deuteron.lab.machines import Outside
from deuteron.lab.processes import LabError, environment

_CONTROL = "control"


def run(args: Namespace) -> NoReturn:
    clean_up_on_signals()
    data = _data(args)
    with _exclusive(data), Lab(Installation(args.ovn_prefix)) as lab:
        # The sample is built anew each time, and leaves the user's own cloud alone.
        kept = lab.home if args.sample else data
        with progress_bars() as progress:
            step = partial(progress.update, progress.add_task("", total=4), advance=1)
            step(description="Starting hosts", advance=0)
            _add_hosts(args, lab)
            step(description="Starting Keystone")
            keystone = args.keystone and Keystone(lab.stack, args.keystone, kept / "keystone")
            step(description="Starting the server")
            _start_server(args, lab, kept, keystone, data / "server.log")
            step(description="Booting guests")
            guests = GuestConsole(lab)
            problems = guests.resume()
            if args.sample:
                sample.build(lab, partial(_project_in, keystone) if keystone else str)
        for problem in problems:
            console.print(problem)
        with socket.create_server(str(lab.home / _CONTROL), family=socket.AF_UNIX) as listener:
            # A link, because the data folder's path may be too long for a socket.
            (data / _CONTROL).unlink(missing_ok=True)
            (data / _CONTROL).symlink_to(lab.home / _CONTROL)
            lab.stack.callback((data / _CONTROL).unlink)
            console.print(_instructions(args, lab, data, keystone))
            guests.serve(listener)


def _add_hosts(args: Namespace, lab: Lab) -> None:
    count = max(args.hosts, sample.HOSTS if args.sample else 0)
    try:
        if count:
            lab.add_hosts(count, gateways=2)
    except NoHosts as error:
        if args.sample:
            raise
        console.print(f"No hosts, so no guests; the API works all the same. {error}")
    for gateway in lab.gateways:
        gateway.start_monitor(lab.central)


def _start_server(
    args: Namespace, lab: Lab, kept: Path, keystone: Keystone | None, log: Path
) -> None:
    overrides: dict[str, dict[str, object]] = {
        "DEFAULT": {"bind_port": args.port},
        "database": {"connection": f"sqlite:///{kept}/deuteron.db"},
        "deuteron": {"console": True, "count_traffic": True, "traffic_report_interval": 5},
    }
    if args.sample:
        # Its dead host is to be seen at once.
        overrides["DEFAULT"]["agent_down_time"] = 12
    if keystone:
        overrides["DEFAULT"]["auth_strategy"] = "keystone"
        overrides["keystone_authtoken"] = keystone.authtoken()
    lab.start_server(overrides, log)
    if keystone:
        keystone.list_networking_api(lab.server.port)
        lab.api.headers["X-Auth-Token"] = keystone.admin_token


def _project_in(keystone: Keystone, name: str) -> str:
    return keystone.user("member", name=name).project_id


def boot(args: Namespace) -> int:
    _ask(args, "boot", Timeline(f"Booting a guest on port {args.guest}"), host=args.host)
    return 0


def execute(args: Namespace) -> NoReturn:
    argv = _ask(args, "command", argv=args.command)
    path = f"{os.environ.get('PATH', '')}:{environment()['PATH']}"
    os.execvpe(argv[0], argv, environment({"PATH": path.lstrip(":")}))


def stop(args: Namespace) -> int:
    _ask(args, "stop")
    return 0


def _ask(args: Namespace, action: str, report: Timeline | None = None, **arguments: Any) -> Any:
    with socket.socket(socket.AF_UNIX) as channel:
        if channel.connect_ex(str((_data(args) / _CONTROL).resolve())[:107]):
            raise LabError(f"No `deuteron dev` is running on {_data(args)}")
        channel.sendall(json.dumps([action, args.guest, arguments]).encode() + b"\n")
        for kind, content in map(json.loads, channel.makefile()):
            if kind == "error":
                raise LabError(content)
            if kind == "result":
                return content
            if report:
                report(*content)
    raise LabError("`deuteron dev` has stopped")


def _data(args: Namespace) -> Path:
    shared = Path(os.environ.get("XDG_DATA_HOME") or Path.home() / ".local/share")
    data: Path = args.data or shared / "deuteron/dev"
    return data.absolute()


def _exclusive(data: Path) -> TextIO:
    try:
        data.mkdir(parents=True, exist_ok=True)
        lock = (data / "lock").open("w")
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        raise LabError(f"Another `deuteron dev` is running on {data}") from None
    except OSError as error:
        raise LabError(f"Cannot keep data in {data}: {error.strerror}") from None
    return lock


def _instructions(args: Namespace, lab: Lab, data: Path, keystone: Keystone | None) -> str:
    url = f"http://127.0.0.1:{lab.server.port}"
    access, variables = "without authentication", f"OS_AUTH_TYPE=none OS_ENDPOINT={url}"
    if keystone:
        users = ", ".join(["admin", *(sample.PROJECTS if args.sample else ())])
        access = f"behind Keystone. Users and projects: {users}; password {keystone.password}"
        variables = (
            f"OS_AUTH_URL={keystone.url} OS_USERNAME=admin OS_PASSWORD={keystone.password} "
            "OS_PROJECT_NAME=admin OS_USER_DOMAIN_ID=default OS_PROJECT_DOMAIN_ID=default"
        )
    if args.sample:
        faults = "".join(f"\n- {fault}" for fault in sample.FAULTS)
        return f"""The API is at {url}, {access}. In another terminal:

  export {variables}
  deuteron doctor --config-file {lab.server.file}

Broken on purpose:{faults}

Console: {url}/console/
Ready. Ctrl-C stops the cloud. The sample is not kept."""
    dev = "deuteron dev" + (f" --data {shlex.quote(str(data))}" if args.data else "")
    guests = f"""
  {dev} boot web-1
  {dev} exec web-1 -- ip addr

Hosts: {", ".join(host.name for host in lab.hosts)}, and two for gateways.
A flat network on {PHYSNET} with {Outside.CIDR} leads to what `exec` knows as {OUTSIDE}."""
    return f"""The API is at {url}, {access}. In another terminal:

  export {variables}
  openstack network create web
  openstack subnet create web --network web --subnet-range 10.0.0.0/24
  openstack port create web-1 --network web{guests if lab.hosts else chr(10)}
Console: {url}/console/
Files:   --config-file {lab.server.file}
OVN:     ovn-nbctl --db={lab.central.nb.remote} show
Data:    {data}, with the log in server.log
Ready. Ctrl-C stops the cloud and keeps its data."""

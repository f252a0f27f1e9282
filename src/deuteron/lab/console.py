"""Boots, enters and stops a running lab's guests on behalf of other processes.

A request is one line of JSON; each line of the answer is a step, and the last a result or an error.
"""

import contextlib
import json
import socket
from typing import Any, NoReturn

from deuteron.lab.client import Json
from deuteron.lab.cloud import Lab
from deuteron.lab.compute import DEVICE_OWNER, Report
from deuteron.lab.hosts import Host
from deuteron.lab.processes import LabError, refuse_metadata_requests

OUTSIDE = "outside"


class GuestConsole:
    def __init__(self, lab: Lab) -> None:
        self._lab = lab
        self._guests = lab.compute.guests

    def resume(self) -> list[str]:
        """Boots the guests that ran when the lab last stopped. Returns what went wrong."""
        problems = []
        for port in (
            self._lab.api.get("ports", device_owner=DEVICE_OWNER) if self._lab.hosts else ()
        ):
            try:
                self._boot(port, port["binding:host_id"], lambda _step, _result: None)
            except LabError as error:
                problems.append(f"The guest on port {port['id']} did not come back: {error}")
        return problems

    def serve(self, listener: socket.socket) -> NoReturn:
        while True:
            channel, _ = listener.accept()
            channel.settimeout(10)
            with channel, contextlib.suppress(OSError, ValueError):
                self._answer(channel)

    def _answer(self, channel: socket.socket) -> None:
        def say(kind: str, content: Any) -> None:
            # A boot goes on when its client is interrupted.
            with contextlib.suppress(OSError):
                channel.sendall(json.dumps([kind, content]).encode() + b"\n")

        with channel.makefile() as lines:
            action, name, arguments = json.loads(lines.readline())
        try:
            if (action, name) == ("command", OUTSIDE) and self._lab.gateways:
                refuse_metadata_requests(arguments["argv"])
                say("result", self._lab.outside.namespace.command(arguments["argv"]))
                return
            port, result = self._port(name), None
            if action == "boot":
                self._boot(port, arguments["host"], lambda *step: say("step", step))
            elif port["id"] not in self._guests:
                raise LabError(f"Port {name} has no guest; boot one first")
            elif action == "command":
                result = self._guests[port["id"]].namespace.command(arguments["argv"])
            else:
                self._lab.compute.destroy(port["id"])
            say("result", result)
        except LabError as error:
            say("error", str(error))

    def _port(self, name: str) -> Json:
        api = self._lab.api
        found: list[Json] = api.get("ports", id=name) or api.get("ports", name=name)
        if not found and name in self._guests:
            return {"id": name}  # The port was deleted under its guest.
        if len(found) != 1:
            raise LabError(f"{len(found) or 'No'} ports have the name or id {name}")
        return found[0]

    def _boot(self, port: Json, host_name: str | None, report: Report) -> None:
        if port["id"] in self._guests:
            raise LabError("The port has a guest already")
        if port["device_owner"] not in ("", DEVICE_OWNER):
            raise LabError(f"The port belongs to {port['device_owner']}")
        compute = self._lab.compute
        guest = compute.boot(port, self._host(host_name), report)
        subnets = [self._lab.api.get(f"subnets/{ip['subnet_id']}") for ip in port["fixed_ips"]]
        if port["admin_state_up"] and any(
            s["enable_dhcp"] and s["ip_version"] == 4 for s in subnets
        ):
            try:
                compute.first_breath(guest, report)
            except LabError as error:
                # The guest stays, as a real one would.
                report("no lease or no metadata", f"{error}; do its groups allow egress?")
        else:
            report("no DHCP", "the port is down, or has no IPv4 subnet with DHCP")

    def _host(self, name: str | None) -> Host:
        hosts = [host for host in self._lab.hosts if name in (None, host.name)]
        if not hosts:
            known = ", ".join(host.name for host in self._lab.hosts) or "none"
            raise LabError(f"There is no such host; this cloud's are: {known}")
        return min(hosts, key=lambda host: sum(g.host is host for g in self._guests.values()))

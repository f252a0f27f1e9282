"""Runs `ovn-trace`, and reads its detailed output."""

import asyncio
import os
import re
import shutil
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from deuteron.core.config.ovsdb import Ovsdb
from deuteron.core.errors import CannotStart
from deuteron.core.ovn import tables as nb_tables
from deuteron.core.ovsdb.client import Client
from deuteron.diagnostics.trace.packets import Entry, Packet, microflow

# It loads all of SB each time.
_TIMEOUT = 300

_PIPELINE = re.compile(r'(?:in|e)gress\(dp="[^"]*", inport="([^"]*)"(?:, outport="([^"]*)")?\)')
_FLOW = re.compile(r"\d+\. (\w+) \([^)]*\): (.*), priority (\d+), uuid \w+")
_OUTPUT = re.compile(r'/\* output to "([^"]*)", type "(\w*)" \*/')
_TRANSLATION = re.compile(r"(?:ct_\w+\()?ip[46]\.(src|dst) ?= ?([0-9a-f]*[.:][0-9a-f.:]+)[;)]")
_BACKENDS = re.compile(r"ct_lb\w*\(backends=([^;)]*)")
_BACKEND = re.compile(r"\[?([0-9a-f:.]+?)\]?:(\d+)(?:,|$)")
_RELEASE = re.compile(r"(\d+)\.(\d+)\.")
_NEXT_HOP = re.compile(r"(?:xx)?reg0 = ([0-9a-f]*[.:][0-9a-f.:]+);")
_WAY_OUT = re.compile(r'outport = "(lrp-[^"]*)";')
_ECHO_REPLY = re.compile(r"icmp4\.type = 0;|icmp6\.type = 129;")
# What follows these is about another packet.
_NEW_PACKETS = {"arp", "nd_ns", "icmp4", "icmp6", "icmp4_error", "icmp6_error", "tcp_reset"}


@dataclass
class Pipeline:
    """A packet's way into a switch or a router, or out of it."""

    inport: str
    # Only on the way out.
    outport: str | None
    last_stage: str = ""
    # The match and the priority of each flow that judged it: one for each tier.
    acls: list[tuple[str, int]] = field(default_factory=list)
    # Each is `src` or `dst`, and the new address.
    translations: list[tuple[str, str]] = field(default_factory=list)
    # The addresses and ports of a load balancer. What ovn-trace says next is about any one of them.
    backends: list[tuple[str, int]] = field(default_factory=list)
    # The type of the port to which it was delivered.
    output: str | None = None
    # Of a router. Without a next hop, the packet's target is next.
    way_out: str | None = None
    next_hop: str | None = None
    # OVN would have to ask for the next hop's MAC, and ovn-trace cannot.
    is_unresolved: bool = False
    answers_ping: bool = False


class Program:
    def __init__(self, ovsdb: Ovsdb, prefix: Path | str | None = None) -> None:
        prefix = prefix or os.environ.get("DEUTERON_OVN_PREFIX")
        path = shutil.which("ovn-trace", path=f"{prefix}/bin" if prefix else None)
        if path is None:
            where = f"under {prefix}" if prefix else "on the PATH"
            raise CannotStart(f"There is no ovn-trace {where}; Debian has it in ovn-common")
        self._argv = [path, "--detailed", "--no-friendly-names"]
        self._argv.append(f"--db={','.join(ovsdb.ovn_sb_connection)}")
        if any(remote.startswith("ssl:") for remote in ovsdb.ovn_sb_connection):
            self._argv += [
                f"--private-key={ovsdb.ovn_sb_private_key}",
                f"--certificate={ovsdb.ovn_sb_certificate}",
                f"--ca-cert={ovsdb.ovn_sb_ca_cert}",
            ]

    async def require_current(self, north: Client) -> None:
        """An older one skips the flows that it cannot read, and so names a wrong cause."""
        rows = await north.select(nb_tables.GLOBAL, [], ["options"])
        clouds = "".join(row["options"].get("northd_internal_version", "") for row in rows)
        process = await asyncio.create_subprocess_exec(
            self._argv[0], "--version", stdout=asyncio.subprocess.PIPE
        )
        own = (await process.communicate())[0].decode(errors="replace")
        ours, theirs = (_RELEASE.search(text) for text in (own, clouds))
        if ours and theirs and [*map(int, ours.groups())] < [*map(int, theirs.groups())]:
            raise CannotStart(
                f"{self._argv[0]} is of OVN {ours[0][:-1]}, and the cloud runs {theirs[0][:-1]}. "
                "Install the cloud's release, and name it with --ovn-prefix or DEUTERON_OVN_PREFIX"
            )

    async def run(self, entry: Entry, packet: Packet, states: Sequence[str]) -> list[Pipeline]:
        """`states` answer the packet's visits to connection tracking, in turn."""
        argv = [*self._argv, *(f"--ct={state}" for state in states)]
        pipe = asyncio.subprocess.PIPE
        process = await asyncio.create_subprocess_exec(
            *argv, entry.datapath, microflow(entry, packet), stdout=pipe, stderr=pipe
        )
        try:
            output, errors = await asyncio.wait_for(process.communicate(), _TIMEOUT)
        except TimeoutError:
            process.kill()
            raise CannotStart(f"ovn-trace has not finished in {_TIMEOUT} s") from None
        if not (pipelines := parse(output.decode(errors="replace"))):
            complaint = (output or errors).decode(errors="replace").strip().rpartition("\n")[2]
            raise CannotStart(f"ovn-trace says: {complaint}. See `deuteron explain`.")
        return pipelines


def parse(text: str) -> list[Pipeline]:
    pipelines: list[Pipeline] = []
    for line in map(str.strip, text.splitlines()):
        if match := _PIPELINE.match(line):
            pipelines.append(Pipeline(match[1], match[2]))
        elif pipelines:
            _note(pipelines[-1], line)
            last = pipelines[-1]
            if line in _NEW_PACKETS or last.is_unresolved or last.answers_ping or last.backends[1:]:
                break
    return pipelines


def _note(pipeline: Pipeline, line: str) -> None:
    stage = pipeline.last_stage
    if match := _FLOW.match(line):
        pipeline.last_stage = match[1]
        if match[1].endswith(("_in_acl", "_out_acl", "_in_acl_eval", "_out_acl_eval")):
            pipeline.acls.append((match[2], int(match[3])))
    elif match := _OUTPUT.match(line):
        pipeline.output = match[2]
    elif stage.endswith("nat") and (match := _TRANSLATION.match(line)):
        pipeline.translations.append((match[1], match[2]))
    elif match := _BACKENDS.match(line):
        pipeline.backends = [(ip, int(port)) for ip, port in _BACKEND.findall(match[1])]
    elif "routing" in stage and (match := _NEXT_HOP.match(line)):
        pipeline.next_hop = match[1]
    elif "routing" in stage and (match := _WAY_OUT.match(line)):
        pipeline.way_out = match[1]
    elif line.startswith("/* No MAC binding"):
        pipeline.is_unresolved = True
    elif _ECHO_REPLY.match(line):
        pipeline.answers_ping = True

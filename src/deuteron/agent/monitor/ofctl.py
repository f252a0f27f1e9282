"""Reads OpenFlow through `ovs-ofctl`, which finds a bridge under $OVS_RUNDIR."""

import asyncio
import re

_TIMEOUT = 30.0
_FIELD = re.compile(r"(\w+)=([^ ,]+)")
COMMAND = ("ovs-ofctl", "--protocols=OpenFlow15", "--no-names")


class OfctlError(Exception):
    pass


async def run(*args: str) -> str:
    pipe = asyncio.subprocess.PIPE
    process = await asyncio.create_subprocess_exec(
        *COMMAND, f"--timeout={_TIMEOUT:g}", *args, stdout=pipe, stderr=pipe
    )
    output, errors = await process.communicate()
    if process.returncode:
        raise OfctlError(errors.decode(errors="replace").strip())
    return output.decode(errors="replace")


def fields(line: str) -> dict[str, str]:
    return dict(_FIELD.findall(line))

"""Runs the host's own programs: `ip`, `bridge` and `vtysh`."""

import asyncio
from collections.abc import Sequence

from deuteron.agent.processes import environment
from deuteron.core.errors import Unavailable

_TIMEOUT = 30.0


async def run(*argv: str, lines: Sequence[str] = (), may_fail: bool = False) -> str:
    pipe = asyncio.subprocess.PIPE
    try:
        process = await asyncio.create_subprocess_exec(
            *argv, stdin=pipe, stdout=pipe, stderr=pipe, env=environment()
        )
    except OSError as error:
        raise Unavailable("CommandFailed", f"{argv[0]}: {error.strerror}") from None
    try:
        async with asyncio.timeout(_TIMEOUT):
            output, errors = await process.communicate("".join(f"{x}\n" for x in lines).encode())
    except TimeoutError:
        process.kill()
        await process.wait()
        raise Unavailable("CommandFailed", f"{argv[0]} did not answer") from None
    if process.returncode and not may_fail:
        said = " ".join((errors or output).decode(errors="replace").split())
        raise Unavailable("CommandFailed", f"{argv[0]}: {said[:500]}")
    return output.decode(errors="replace")

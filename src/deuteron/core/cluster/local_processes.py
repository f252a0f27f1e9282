"""The workers of one machine need no heartbeat to tell that one of them has ended."""

import contextlib
import hashlib
import secrets
from functools import cache
from pathlib import Path

_WIDTH = 16


@cache
def process_table() -> str:
    """The same for all processes that see each other's ids. Containers may share a host name."""
    try:
        boot = Path("/proc/sys/kernel/random/boot_id").read_text()
        namespace = Path("/proc/self/ns/pid").readlink()
    except OSError:
        return secrets.token_hex(_WIDTH // 2)
    return hashlib.sha1(f"{boot} {namespace}".encode()).hexdigest()[:_WIDTH]


def state(pid: int | None) -> str:
    """The kernel's letter for it. Empty if there is no such process."""
    with contextlib.suppress(OSError):
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][:1]
    return ""


def is_running(pid: int) -> bool:
    return state(pid) not in ("", "Z")

"""Runs the lab's programs, and waits for what they do."""

import contextlib
import os
import signal
import subprocess
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import TypeVar

from deuteron.core import names
from deuteron.core.errors import CannotStart

T = TypeVar("T")
Argv = Sequence[str | Path]

_SYSTEM_PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
# Proxies and the machine's own OVN and OpenStack settings stay out of the lab.
_INHERITED = ("HOME", "LANG", "LC_ALL", "PYTHONPATH", "TERM", "DEUTERON_OVN_PREFIX")
# Stretches every timeout here, for a lab on an emulated machine.
slowness = 1.0


class LabError(CannotStart):
    pass


def environment(extra: Mapping[str, str] | None = None) -> dict[str, str]:
    inherited = {name: os.environ[name] for name in _INHERITED if name in os.environ}
    return {**inherited, "PATH": _SYSTEM_PATH, **(extra or {})}


def refuse_metadata_requests(argv: Argv) -> None:
    """Outside a guest, these addresses may be a real cloud's."""
    if any(
        ip in str(word).lower()
        for word in argv
        for ip in (names.METADATA_IPV4, names.METADATA_IPV6)
    ):
        raise LabError("Only a guest may be told to contact the metadata addresses")


def run(argv: Argv, env: Mapping[str, str] | None = None, timeout: float = 30) -> str:
    refuse_metadata_requests(argv)
    done = attempt(argv, env, timeout)
    if done.returncode:
        raise LabError(f"{' '.join(map(str, argv))} failed: {done.stderr.strip()}")
    return done.stdout


def attempt(
    argv: Argv, env: Mapping[str, str] | None = None, timeout: float = 30
) -> "subprocess.CompletedProcess[str]":
    try:
        return subprocess.run(
            argv,
            env=environment(env),
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=timeout * slowness,
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        raise LabError(str(error)) from None


def wait_for(what: str, condition: Callable[[], T | None], timeout: float = 20) -> T:
    """The condition's first true value."""
    deadline, pause = time.monotonic() + timeout * slowness, 0.002
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise LabError(f"Waited {timeout:g} s in vain for {what}")
        time.sleep(pause)
        pause = min(pause * 1.3, 0.1)
    return value


class Daemon:
    """A program that can be stopped and started again. It dies with the thread that started it."""

    def __init__(self, argv: Argv, log: Path, env: Mapping[str, str] | None = None) -> None:
        self.log = log
        self.argv = ["setpriv", "--pdeathsig", "KILL", *map(str, argv)]
        self._env = environment(env)
        self.start()

    def start(self) -> None:
        with self.log.open("ab") as log:
            self.process = subprocess.Popen(
                self.argv,
                env=self._env,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )

    def wait_until(self, what: str, condition: Callable[[], object], timeout: float = 30) -> None:
        def check() -> object:
            if self.process.poll() is not None:
                last_words = self.log.read_text(errors="replace").strip()[-1500:]
                raise LabError(f"{self.log.stem} ended early: {last_words}")
            return condition()

        wait_for(what, check, timeout)

    def signal(self, number: int) -> None:
        """Reaches the program's children too."""
        if self.process.poll() is None:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(self.process.pid, number)

    def kill(self) -> None:
        self.signal(signal.SIGKILL)
        self.process.wait()

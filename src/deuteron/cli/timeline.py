"""Prints steps as they happen, with the time that each took."""

import signal
import sys
import time

from rich.text import Text

from deuteron.cli.terminal import console


def _step_line(total: float, took: float, step: str, result: str) -> Text:
    return Text.assemble(
        f"{total * 1000:7.0f} ms ",
        (f"{f'+{took * 1000:.0f}':>6}  ", "dim"),
        (f"{step:<29}", "green"),
        result,
    )


class Timeline:
    def __init__(self, title: str) -> None:
        console.print(f"\n{title}", style="bold")
        self._started = self._last = time.monotonic()

    def __call__(self, step: str, result: str) -> None:
        now = time.monotonic()
        console.print(_step_line(now - self._started, now - self._last, step, result))
        self._last = now


def clean_up_on_signals() -> None:
    """Being told to stop unwinds the stack, as an interrupt does."""
    for number in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda number, _frame: sys.exit(128 + number))

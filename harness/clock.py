"""Runs a server with a wall clock of its own, which a test can set. Its monotonic clock is real."""

import sys
from pathlib import Path


class Clock:
    def __init__(self, folder):
        self._file = folder / "clock"
        self.set(0)
        (library,) = Path("/usr/lib").glob("*/faketime/libfaketimeMT.so.1")
        self.program = [
            "env",
            f"LD_PRELOAD={library}",
            f"FAKETIME_TIMESTAMP_FILE={self._file}",
            "FAKETIME_NO_CACHE=1",
            "FAKETIME_DONT_FAKE_MONOTONIC=1",
            "NO_FAKE_STAT=1",
            *(sys.executable, "-m", "deuteron"),
        ]

    def set(self, seconds_ahead):
        (draft := self._file.with_suffix(".new")).write_text(f"{seconds_ahead:+d}\n")
        draft.rename(self._file)

"""Every transaction that a Raft cluster has committed, from its members' own files.

A monitor would not do: the server merges updates for a client that is slow or away.
"""

import contextlib
import json
import os
import threading
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, BinaryIO

Transaction = dict[str, Any]


class RaftLog:
    def __init__(self, stack: contextlib.ExitStack, paths: Sequence[Path]) -> None:
        self._paths = paths
        # A server that compacts its log replaces the file. We keep the old one open.
        self._files: dict[int, BinaryIO] = {}
        self._is_over = threading.Event()
        self._open_new_files()
        self._thread = threading.Thread(target=self._follow)
        self._thread.start()
        stack.callback(self._close)

    def transactions(self) -> Iterator[Transaction]:
        """Of rival entries for one index, only the latest term's can have been committed."""
        entries: dict[int, dict[str, Any]] = {}
        for record in (record for file in list(self._files.values()) for record in _records(file)):
            index = record.get("index")
            if index and record["term"] >= entries.get(index, record)["term"]:
                entries[index] = record
        # The first index is the empty database.
        for index in range(2, max(entries) + 1):
            if index not in entries:
                raise LookupError(f"no member's log has entry {index}")
            if (data := entries[index].get("data")) and data[1]:
                yield data[1]

    def _follow(self) -> None:
        while not self._is_over.wait(0.5):
            self._open_new_files()

    def _open_new_files(self) -> None:
        for path in self._paths:
            if path.stat().st_ino not in self._files:
                file = path.open("rb")
                self._files[os.fstat(file.fileno()).st_ino] = file

    def _close(self) -> None:
        self._is_over.set()
        self._thread.join()
        for file in self._files.values():
            file.close()


def _records(file: BinaryIO) -> Iterator[dict[str, Any]]:
    """Each is a line of JSON, after a line with its length and hash. The last may be cut short."""
    file.seek(0)
    for line in file:
        if line.startswith(b"{") and line.endswith(b"\n"):
            yield json.loads(line)

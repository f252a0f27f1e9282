"""Splits a stream of bytes into JSON objects, without I/O.

OVSDB sends objects back to back with no length and no separator. Decoding again after each chunk
is quadratic on a large snapshot, and walking bytes in Python is slow. So we only count the braces
outside strings, with `bytes` methods that run in C, and decode once when the count reaches zero.
"""

import contextlib
import re
from typing import Any, TypedDict

import msgspec

# Inside a chunk, one message can end and another begin only here.
_POSSIBLE_BOUNDARY = re.compile(rb"\}(?=\s*\{)")
_ALL_BUT_BRACES_AND_QUOTES = bytes(set(range(256)) - set(b'{}"'))

_LONG = 2**16


class ProtocolError(Exception):
    """The peer does not speak OVSDB."""


class _Snapshot(TypedDict):
    """Decoded all at once, its rows would take several times the memory of their replica."""

    id: int
    error: None
    result: tuple[bool, str, dict[str, dict[str, msgspec.Raw]]]


_decode_snapshot = msgspec.json.Decoder(_Snapshot).decode
_decode_any = msgspec.json.Decoder(dict[str, Any]).decode


def _decode(text: bytes) -> dict[str, Any]:
    if len(text) > _LONG:
        with contextlib.suppress(msgspec.ValidationError):
            return dict(_decode_snapshot(text))
    return _decode_any(text)


class Framer:
    def __init__(self) -> None:
        self._pieces: list[bytes] = []
        self._depth = 0
        self._in_string = False
        self._ends_in_backslash = False

    def feed(self, chunk: bytes) -> list[dict[str, Any]]:
        """The messages that this chunk completes."""
        messages = []
        start = 0
        for end in [*(match.end() for match in _POSSIBLE_BOUNDARY.finditer(chunk)), len(chunk)]:
            if self._completes(chunk[start:end]):
                text, self._pieces = b"".join(self._pieces), []
                try:
                    messages.append(_decode(text))
                except (msgspec.MsgspecError, ValueError, RecursionError) as error:
                    raise ProtocolError(f"malformed message: {error}") from None
            start = end
        return messages

    def _completes(self, piece: bytes) -> bool:
        if not self._pieces:
            piece = piece.lstrip()
            if piece[:1] not in (b"", b"{"):
                raise ProtocolError(f"expected a JSON object, got {piece[:20]!r}")
        if not piece:
            return False
        self._pieces.append(piece)
        if self._ends_in_backslash:
            piece = b"\\" + piece
        if b"\\" in piece:
            piece = piece.replace(b"\\\\", b"").replace(b'\\"', b"")
        self._ends_in_backslash = piece.endswith(b"\\")
        marks = piece.translate(None, _ALL_BUT_BRACES_AND_QUOTES).replace(b'""', b"")
        between_quotes = marks.split(b'"')
        braces = b"".join(between_quotes[self._in_string :: 2])
        self._in_string ^= len(between_quotes) % 2 == 0
        self._depth += braces.count(b"{") - braces.count(b"}")
        return self._depth <= 0

"""Reads the operator's files: UTF-8, UTF-16 with a byte order mark, or Windows-1252."""

import codecs
from pathlib import Path

import webencodings

from deuteron.core.errors import CannotStart

_MAX_FILE_SIZE = 4 * 1024 * 1024
_WINDOWS_BYTES = "deuteron.windows_bytes"


def _as_windows_1252(error: UnicodeError) -> tuple[str, int]:
    """Only the bytes that are no UTF-8, so that an old comment cannot change a newer password."""
    if not isinstance(error, UnicodeDecodeError) or error.encoding != "utf-8":
        raise error
    return error.object[error.start : error.end].decode("cp1252"), error.end


codecs.register_error(_WINDOWS_BYTES, _as_windows_1252)


def read_text(path: Path) -> str:
    try:
        with path.open("rb") as file:
            raw = file.read(_MAX_FILE_SIZE + 1)
        if len(raw) > _MAX_FILE_SIZE:
            raise CannotStart(f"{path}: larger than {_MAX_FILE_SIZE} bytes")
        return str(webencodings.decode(raw, "utf-8", errors=_WINDOWS_BYTES)[0])
    except OSError as error:
        raise CannotStart(f"{path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise CannotStart(f"{path}: it is not in UTF-8, UTF-16 or Windows-1252") from None

"""Gives up root, for good."""

import ctypes
import importlib
import os

from deuteron.core.config.agent import Account

_PR_SET_DUMPABLE = 4
_PR_SET_NO_NEW_PRIVS = 38
_CAPABILITY_VERSION = 0x20080522
# Python loads these on first use, from files that the new user may be unable to read.
_LOADED_LATE = ("encodings.idna", "encodings.ascii", "concurrent.futures.thread")


def drop(account: Account | None) -> None:
    """Without an account we keep our user, and lose only the capabilities."""
    for module in _LOADED_LATE:
        importlib.import_module(module)
    if account:
        os.setgroups([])
        os.setresgid(account.gid, account.gid, account.gid)
        os.setresuid(account.uid, account.uid, account.uid)
    libc, unused = ctypes.CDLL(None, use_errno=True), [ctypes.c_ulong(0)] * 3
    header, no_capabilities = (ctypes.c_uint32 * 2)(_CAPABILITY_VERSION), (ctypes.c_uint32 * 6)()
    if (
        libc.capset(header, no_capabilities)
        or libc.prctl(_PR_SET_NO_NEW_PRIVS, ctypes.c_ulong(1), *unused)
        # Other processes of the same user must not read the key to Nova out of our memory.
        or libc.prctl(_PR_SET_DUMPABLE, ctypes.c_ulong(0), *unused)
    ):
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))

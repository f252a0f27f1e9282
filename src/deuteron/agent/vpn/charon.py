"""One router's strongSwan daemon. It outlives the agent. These calls block.

Its only file of settings holds nothing of users'. Connections and keys reach it through its socket.
"""

import contextlib
import os
import shutil
import socket
import subprocess
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import vici

from deuteron.agent import namespaces, processes
from deuteron.core.config.vpn_agent import VpnSettings

# Those that are not installed are skipped.
_PLUGINS = (
    "random nonce openssl aes des sha1 sha2 md5 gmp curve25519 hmac kdf drbg xcbc cmac ctr ccm gcm "
    "{esp} kernel-netlink socket-default vici"
)
# The folder is mounted on /run, so that all paths are those that AppArmor's profile allows.
_SETTINGS = """charon {{
    load = {plugins}
    install_routes = no
    retransmit_timeout = 2
    retransmit_base = 1.5
    retransmit_limit = 8
    retransmit_tries = 9
    filelog {{
        log {{
            path = /run/charon.log
            default = 0
            ike = 1
            cfg = 1
            enc = 1
            ike_name = yes
            flush_line = yes
            time_format = %F %T
        }}
    }}
    plugins {{
        vici {{
            socket = unix:///run/charon.vici
        }}
    }}
}}
"""
_START = 'mount --bind "$1" /run && exec setsid --fork "$2"'
_LONGEST_LOG = 2**20
_TIMEOUT = 10.0


class Charon:
    def __init__(self, router_id: str, settings: VpnSettings) -> None:
        self._id, self._program = router_id, settings.charon
        self._folder = Path(settings.folder, router_id).absolute()
        self._log_position = 0

    @contextlib.contextmanager
    def session(self) -> Iterator[Any]:
        # A socket's path is short, and the folder's may be long.
        folder = os.open(self._folder, os.O_PATH)
        try:
            with socket.socket(socket.AF_UNIX) as connection:
                connection.settimeout(_TIMEOUT)
                connection.connect(f"/proc/self/fd/{folder}/charon.vici")
                yield vici.Session(connection)
        finally:
            os.close(folder)

    def answers(self) -> bool:
        try:
            with self.session() as session:
                return bool(session.version())
        except OSError:
            return False

    def start(self, *, in_userspace: bool) -> None:
        """In place of any other in the namespace, such as that of Neutron's agent."""
        self.stop()
        self._folder.mkdir(0o700)
        plugins = _PLUGINS.format(esp="kernel-libipsec!" if in_userspace else "")
        (self._folder / "charon.conf").write_text(_SETTINGS.format(plugins=plugins))
        output = self._folder / "charon.out"
        with output.open("wb") as errors:
            run = partial(
                subprocess.run,
                ["unshare", "--mount", "sh", "-c", _START, "sh", self._folder, self._program],
                env={
                    "PATH": os.defpath + ":/usr/sbin:/sbin",
                    "STRONGSWAN_CONF": "/run/charon.conf",
                },
                stdin=subprocess.DEVNULL,
                stdout=errors,
                stderr=errors,
                timeout=_TIMEOUT,
            )
            namespaces.VPN.inside(self._id, run)
        deadline = time.monotonic() + _TIMEOUT
        while not self.answers():
            if time.monotonic() > deadline:
                said = output.read_text(errors="replace").splitlines() or self.new_log_lines()
                raise OSError(f"strongSwan does not start: {' '.join(said[-3:])}")
            time.sleep(0.02)

    def stop(self) -> None:
        # The first would start the second again.
        for name in ("starter", "charon"):
            processes.end_in(namespaces.VPN.inode(self._id), name)
        shutil.rmtree(self._folder, ignore_errors=True)
        self._log_position = 0

    def new_log_lines(self) -> list[str]:
        with (
            contextlib.suppress(FileNotFoundError),
            (self._folder / "charon.log").open("r+b") as log,
        ):
            log.seek(self._log_position)
            text = log.read()
            self._log_position += len(text)
            if self._log_position > _LONGEST_LOG:
                self._log_position = log.truncate(0)
            return text.decode(errors="replace").splitlines()
        return []

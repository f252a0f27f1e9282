"""`deuteron serve`, run as an operator would run it."""

import contextlib
import socket
import sys
from collections.abc import Mapping
from pathlib import Path

from deuteron.lab.client import ApiClient
from deuteron.lab.processes import Argv, Daemon, run

Config = Mapping[str, Mapping[str, object]]

_PROGRAM = (sys.executable, "-m", "deuteron")


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return int(probe.getsockname()[1])


def merged(*configs: Config) -> Config:
    sections = dict.fromkeys(section for config in configs for section in config)
    return {s: {k: v for c in configs for k, v in c.get(s, {}).items()} for s in sections}


def write_config(path: Path, config: Config) -> None:
    lines = []
    for section, options in config.items():
        lines.append(f"[{section}]")
        lines += [f"{name} = {str(value).replace('$', '$$')}" for name, value in options.items()]
    path.write_text("\n".join(lines) + "\n")


class Server(Daemon):
    def __init__(
        self,
        config: Config,
        file: Path,
        log: Path,
        *,
        upgrade: bool,
        roles: str = "",
        program: Argv = _PROGRAM,
    ) -> None:
        self.port = int(str(config["DEFAULT"]["bind_port"]))
        self.config, self.file = config, file
        self._has_plain_api = "api" in (roles or "api") and not config["DEFAULT"].get("use_ssl")
        write_config(file, config)
        # OpenStack's plug-in loader would leave a cache in the user's home.
        env = {"XDG_CACHE_HOME": str(file.parent), "TMPDIR": str(file.parent)}
        if upgrade:
            run([*_PROGRAM, "db", "upgrade", f"--config-file={file}"], env, timeout=120)
        super().__init__(
            [*program, "serve", f"--config-file={file}", *([f"--roles={roles}"] if roles else [])],
            log,
            env,
        )

    def start(self) -> None:
        already_logged = self.log.stat().st_size if self.log.exists() else 0
        super().start()
        try:
            # The log tells it from another program that may hold the port.
            self.wait_until(
                "the API", lambda: b"Serving on" in self.log.read_bytes()[already_logged:]
            )
            if self._has_plain_api:
                with contextlib.closing(ApiClient(self.port)) as client:
                    client.request("GET", "/")
        except BaseException:
            self.kill()
            raise

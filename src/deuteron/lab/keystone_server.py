"""Serves Keystone from one process. Runs in Keystone's environment: FOLDER PORT PASSWORD."""

import multiprocessing
import os
import sys
from pathlib import Path
from wsgiref import simple_server

from keystone.cmd import cli
from keystone.server import wsgi


class Server(simple_server.WSGIServer):
    """One request at a time: that suits SQLite, and lets the cache live in this process."""

    request_queue_size = 256


def manage(home: str, *words: str) -> None:
    """keystone-manage in a fork, which spares it the slow imports."""
    argv = ["keystone-manage", f"--config-file={home}/keystone.conf", *words]
    child = multiprocessing.get_context("fork").Process(target=cli.main, args=[argv])
    child.start()
    child.join()
    if child.exitcode:
        sys.exit(f"keystone-manage {words[0]} failed")


def main(home: str, port: str, password: str) -> None:
    if not (marker := Path(home, "bootstrapped")).exists():
        manage(home, "db_sync")
        manage(
            home,
            "bootstrap",
            f"--bootstrap-password={password}",
            "--bootstrap-region-id=RegionOne",
            f"--bootstrap-public-url=http://127.0.0.1:{port}/v3",
            f"--bootstrap-internal-url=http://127.0.0.1:{port}/v3",
        )
        marker.touch()
    os.environ["OS_KEYSTONE_CONFIG_DIR"] = home
    del sys.argv[1:]
    application = wsgi.initialize_public_application()
    simple_server.make_server("127.0.0.1", int(port), application, Server).serve_forever()


if __name__ == "__main__":
    main(*sys.argv[1:])

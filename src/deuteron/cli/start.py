"""Prepares for the server's modules, which must be imported afterwards.

prometheus_client decides when it is imported whether its counters are shared by processes.
"""

import atexit
import os
import shutil
import tempfile
from argparse import Namespace
from collections.abc import Callable, Iterable

_METRICS_FOLDER = "PROMETHEUS_MULTIPROC_DIR"
_PREFIX = "deuteron-metrics-"


def serve(args: Namespace) -> int:
    with tempfile.TemporaryDirectory(prefix=_PREFIX) as folder:
        os.environ[_METRICS_FOLDER] = folder
        from deuteron.cli import serve

        return serve.serve(args)


def wsgi_application() -> Callable[..., Iterable[bytes]]:
    """Processes that each load it can share their counters only in a folder that they are given."""
    if _METRICS_FOLDER not in os.environ:
        folder = os.environ[_METRICS_FOLDER] = tempfile.mkdtemp(prefix=_PREFIX)
        atexit.register(_remove, folder, os.getpid())
    from deuteron.cli import wsgi

    return wsgi.load()


def _remove(folder: str, owner: int) -> None:
    # Forked workers inherit the handler that calls this.
    if os.getpid() == owner:
        shutil.rmtree(folder, ignore_errors=True)

"""Prepares for the server's modules, which must be imported afterwards.

prometheus_client decides when it is imported whether its counters are shared by processes.
"""

import atexit
import os
import shutil
import tempfile
from collections.abc import Callable, Collection, Iterable, Sequence
from pathlib import Path

from deuteron.core.cluster.roles import Role

_METRICS_FOLDER = "PROMETHEUS_MULTIPROC_DIR"
_PREFIX = "deuteron-metrics-"


def serve(sources: Sequence[Path], roles: Collection[Role], *, has_monitor: bool) -> None:
    with tempfile.TemporaryDirectory(prefix=_PREFIX) as folder:
        os.environ[_METRICS_FOLDER] = folder
        from deuteron.server import serve

        serve.serve(sources, roles, has_monitor=has_monitor)


def wsgi_application(sources: Sequence[Path]) -> Callable[..., Iterable[bytes]]:
    """Processes that each load it can share their counters only in a folder that they are given."""
    if _METRICS_FOLDER not in os.environ:
        folder = os.environ[_METRICS_FOLDER] = tempfile.mkdtemp(prefix=_PREFIX)
        atexit.register(_remove, folder, os.getpid())
    from deuteron.server import wsgi

    return wsgi.load(sources)


def _remove(folder: str, owner: int) -> None:
    # Forked workers inherit the handler that calls this.
    if os.getpid() == owner:
        shutil.rmtree(folder, ignore_errors=True)

"""Prepares for `serve`, which must be imported afterwards.

prometheus_client decides when it is imported whether its counters are shared by processes.
"""

import os
import tempfile
from argparse import Namespace


def serve(args: Namespace) -> int:
    with tempfile.TemporaryDirectory(prefix="deuteron-metrics-") as folder:
        os.environ["PROMETHEUS_MULTIPROC_DIR"] = folder
        from deuteron.cli import serve

        return serve.serve(args)

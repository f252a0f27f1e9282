"""What holds after every test that has a server."""

import contextlib
import re

from tests.support.northbound import assert_in_sync


@contextlib.contextmanager
def watched(lab, request):
    """A full sync plans nothing, and the log has no warning that the test did not announce."""
    log = lab.home / "server.log"
    start = log.stat().st_size if log.exists() else 0
    yield
    if not request.node.get_closest_marker("out_of_sync"):
        assert_in_sync(lab)
    expected = [pattern for mark in request.node.iter_markers("warns") for pattern in mark.args]
    lines = log.read_bytes()[start:].decode().splitlines()
    surprises = [
        line
        for line in lines
        if " INFO " not in line and not any(re.search(pattern, line) for pattern in expected)
    ]
    assert not surprises, "\n".join(surprises)

"""What holds after every test that has a server."""

import contextlib
import re

from harness.northbound import assert_in_sync


@contextlib.contextmanager
def watched(lab, request, *other_logs):
    """A full sync plans nothing, and no log has a warning that the test did not announce."""
    logs = lab.home / "server.log", *other_logs
    starts = {log: log.stat().st_size if log.exists() else 0 for log in logs}
    yield
    if not request.node.get_closest_marker("out_of_sync"):
        assert_in_sync(lab)
    expected = [pattern for mark in request.node.iter_markers("warns") for pattern in mark.args]
    surprises = [
        line
        for log, start in starts.items()
        for line in log.read_bytes()[start:].decode().splitlines()
        if " INFO " not in line and not any(re.search(pattern, line) for pattern in expected)
    ]
    assert not surprises, "\n".join(surprises)

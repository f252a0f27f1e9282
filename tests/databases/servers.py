import pytest

_MARKS = {"mysql": pytest.mark.mysql, "pgbouncer": pytest.mark.thorough}


def each(*names):
    """Names from `SQL_SERVERS` as parameters, with the marks that say which command runs each."""
    return [pytest.param(name, marks=_MARKS.get(name, ())) for name in names]

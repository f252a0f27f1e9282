"""The parity scenario, which `tests/parity` compares with Neutron on SQLite."""

import json

import pytest

from deuteron.lab.cloud import Lab
from tests.parity import scenario, transcript
from tests.parity.differences import comparable
from tests.support.sql_servers import SQL_SERVERS


def play(lab, url):
    lab.start_server({**scenario.CONFIG, "database": {"connection": url}})
    ours = transcript.Transcript(lab.api, lab.ovn, lab.central.nb.remote, lab.central.sb.remote)
    scenario.play(ours)
    return list(comparable(json.loads(json.dumps(ours.entries))))


@pytest.fixture(scope="module")
def on_sqlite():
    with SQL_SERVERS["sqlite"]() as server, Lab() as lab:
        return play(lab, server.new_database())


@pytest.fixture(params=["mariadb", "postgresql"])
def url(request):
    with SQL_SERVERS[request.param]() as server:
        yield server.new_database()


@pytest.mark.warns("Refusing to bind")
def test_replies_and_rows_equal_those_on_sqlite(on_sqlite, url, own_lab):
    for actual, expected in zip(play(own_lab, url), on_sqlite, strict=True):
        assert actual == expected, expected["ask"]

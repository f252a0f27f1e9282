import json

import pytest

from tests.parity import scenario, transcript
from tests.parity.differences import comparable


@pytest.mark.warns("Refusing to bind")
def test_replies_and_rows_equal_those_recorded_from_neutron(own_lab):
    own_lab.start_server(scenario.CONFIG)
    central = own_lab.central
    ours = transcript.Transcript(own_lab.api, own_lab.ovn, central.nb.remote, central.sb.remote)
    scenario.play(ours)
    entries = json.loads(json.dumps(ours.entries))
    for actual, expected in zip(comparable(entries), comparable(transcript.load()), strict=True):
        assert actual == expected, expected["ask"]

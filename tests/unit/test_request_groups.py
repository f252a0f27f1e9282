import uuid
from types import SimpleNamespace

from deuteron.resources.qos.requests import group_id

PORT = "6f0c5a52-30c7-4a4b-9f0e-d3e07e2a11d2"
RULES = [SimpleNamespace(id=id_) for id_ in ("b", "a")]


def test_a_group_keeps_the_id_under_which_nova_holds_it():
    ours, neutrons = (str(uuid.uuid5(uuid.UUID(PORT), text)) for text in ("a:b", "b:a"))
    for profile, expected in (
        ({}, ours),
        ({"allocation": "a provider"}, ours),
        ({"allocation": {neutrons: "a provider"}}, neutrons),
    ):
        port = SimpleNamespace(id=PORT, profile=profile)
        assert group_id(port, RULES) == group_id(port, RULES[::-1]) == expected

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from deuteron.core.ovsdb.framing import Framer, ProtocolError

TRICKY = st.text('{}"\\ [],:né\n', max_size=8)
VALUES = st.recursive(
    st.none() | st.integers(0, 9) | TRICKY,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(TRICKY, inner, max_size=3),
    max_leaves=8,
)
MESSAGES = st.lists(st.dictionaries(TRICKY, VALUES, max_size=3), max_size=4)


@given(MESSAGES, st.sampled_from(["", " ", "\n"]), st.lists(st.integers(0, 200)))
def test_any_split_of_a_stream_gives_its_messages(messages, gap, cuts):
    stream = gap.join(json.dumps(message, ensure_ascii=False) for message in messages).encode()
    for edges in ([0, *sorted(cuts), len(stream) + 200], range(len(stream) + 1)):
        framer = Framer()
        chunks = [stream[start:end] for start, end in zip(edges, edges[1:], strict=False)]  # noqa: RUF007
        assert [message for chunk in chunks for message in framer.feed(chunk)] == messages


@pytest.mark.parametrize("junk", [b"HTTP/1.1 400", b"[1]", b"{]}", b"{}}", b'{"a":"\xff"}'])
def test_what_is_no_json_object_is_a_protocol_error(junk):
    with pytest.raises(ProtocolError):
        Framer().feed(junk)

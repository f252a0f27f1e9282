"""The replica follows any history, and no bytes from a server can do more than end a session."""

import asyncio
import json

from hypothesis import given
from hypothesis import strategies as st

from deuteron.core.ovsdb.framing import Framer, ProtocolError
from deuteron.core.ovsdb.replica import Replica
from deuteron.core.ovsdb.schema import parse_schema
from deuteron.core.ovsdb.session import Session

MANY = {"min": 0, "max": "unlimited"}
TYPES = {
    "name": "string",
    "tag": {"key": "integer", "min": 0, "max": 1},
    "words": {"key": "string", **MANY},
    "pairs": {"key": "string", "value": "string", **MANY},
    "members": {"key": {"type": "uuid"}, **MANY},
}
SCHEMA = parse_schema({"tables": {"T": {"columns": {n: {"type": t} for n, t in TYPES.items()}}}})
EMPTY = {"name": "", "tag": None, "words": frozenset(), "pairs": {}, "members": frozenset()}

WORDS = st.sampled_from(["", "a", "set", "uuid"])
ROWS = st.fixed_dictionaries(
    {
        "name": WORDS,
        "tag": st.none() | st.integers(0, 2),
        "words": st.frozensets(WORDS),
        "pairs": st.dictionaries(WORDS, WORDS),
        "members": st.frozensets(st.sampled_from("xyz")),
    }
)
STATES = st.dictionaries(st.sampled_from("123"), ROWS)


def difference(column, old, new):
    """As ovsdb-server(7) specifies it for `update2`."""
    if column == "pairs":
        gone = [[k, v] for k, v in old.items() if k not in new]
        return ["map", gone + [[k, v] for k, v in new.items() if old.get(k) != v]]
    if column in ("words", "members"):
        atoms = [["uuid", a] if column == "members" else a for a in sorted(old ^ new)]
        return atoms[0] if len(atoms) == 1 else ["set", atoms]
    return ["set", []] if new is None else new


def update(before, after, new_row="insert"):
    rows = {uuid: {"delete": None} for uuid in before.keys() - after.keys()}
    for uuid, row in after.items():
        old = before.get(uuid, EMPTY)
        if row != before.get(uuid):
            changed = {c: difference(c, old[c], row[c]) for c in row if old[c] != row[c]}
            rows[uuid] = {"modify" if uuid in before else new_row: changed}
    return {"T": rows}


@given(st.lists(st.tuples(STATES, st.booleans()), max_size=6))
def test_rows_and_indexes_equal_the_servers_after_any_updates_and_reloads(history):
    replica, before = Replica({"T": list(TYPES)}), {}
    by_word, holders = replica.index("T", lambda r: r["words"]), replica.containers("T", "members")
    replica.load(SCHEMA, {})
    for state, reconnects in history:
        if reconnects:
            replica.load(SCHEMA, update({}, state, "initial"))
        else:
            for change in replica.apply(update(before, state)):
                old, new = (s.get(change.rows[0]["_uuid"], EMPTY) for s in (before, state))
                assert set(change.members) == old["members"] ^ new["members"]
        assert replica.tables["T"] == {uuid: {**row, "_uuid": uuid} for uuid, row in state.items()}
        for index, column in (by_word, "words"), (holders, "members"):
            keys = index.keys()
            found = {(key, row["_uuid"]) for key in keys for row in index.get(key)}
            assert found == {(key, uuid) for uuid, row in state.items() for key in row[column]}
        before = state


STREAM = b'{"id":1,"result":["a\\\\","}{\\""],"error":null} {"method":"echo","params":[{}],"id":2}'
EDITS = st.lists(
    st.tuples(
        st.integers(0, len(STREAM)), st.sampled_from([b"", *(bytes([b]) for b in b'{}"\\ \xff')])
    ),
    max_size=4,
)


def framed(chunks):
    framer, messages = Framer(), []
    try:
        for chunk in chunks:
            messages += framer.feed(chunk)
    except ProtocolError:
        pass
    return messages


@given(EDITS, st.integers(1, len(STREAM)))
def test_a_damaged_stream_gives_no_message_that_a_json_parser_would_not(edits, size):
    stream = STREAM
    for place, byte in edits:
        stream = stream[:place] + byte + stream[place + 1 :]
    text, expected = stream.decode(errors="replace"), []
    try:
        while text := text.lstrip():
            message, end = json.JSONDecoder().raw_decode(text)
            expected.append(message)
            text = text[end:]
    except ValueError:
        pass
    messages = framed(stream[start : start + size] for start in range(0, len(stream), size))
    assert messages == expected[: len(messages)]
    assert stream != STREAM or len(messages) == 2


JUNK = st.recursive(
    st.none() | st.integers(0, 1) | st.sampled_from(["set", "map", "uuid"]),
    lambda inner: st.lists(inner, max_size=3),
    max_leaves=5,
)


@given(
    st.sampled_from(["T", "Other"]),
    st.sampled_from(["insert", "modify", "delete"]),
    st.dictionaries(st.sampled_from([*TYPES, "other"]), JUNK, max_size=2) | JUNK,
)
def test_an_update_is_either_applied_or_ends_the_session(table, verb, data):
    replica, applied = Replica({"T": list(TYPES)}), []
    replica.load(SCHEMA, {})

    async def receive():
        session = Session(lambda _method, params: applied.extend(replica.apply(params[0])))
        message = {"method": "update", "params": [{table: {"1": {verb: data}}}], "id": None}
        session.data_received(json.dumps(message).encode())
        return session.closed.is_set()

    assert asyncio.run(receive()) != bool(applied)
    assert not applied or (table, verb) == ("T", "insert")

"""Our client against a real Raft cluster."""

import random
import signal
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest

from deuteron.core.config.ovsdb import Ovsdb
from deuteron.core.ovn import endpoints
from deuteron.core.ovsdb import operations as ops
from deuteron.core.ovsdb.client import Endpoint
from deuteron.lab.installation import Installation
from deuteron.lab.ovsdb_server import OvsdbServer
from deuteron.lab.processes import Daemon, run, wait_for
from deuteron.lab.raft import RaftCluster
from deuteron.lab.server import free_port
from harness import northbound as nb
from harness.certificates import certificate
from harness.clients import Running
from harness.relay import Relay

SETS = "Address_Set"
COLUMNS = {SETS: ("name", "addresses", "external_ids")}
OVN = Installation()


@pytest.fixture(scope="module")
def _cluster(tmp_path_factory):
    cluster = RaftCluster(OVN, "ovn/ovn-nb.ovsschema", tmp_path_factory.mktemp("raft"), "nb")
    yield cluster
    cluster.kill()


@pytest.fixture
def cluster(_cluster):
    put(_cluster, {"op": "delete", "table": SETS, "where": []})
    yield _cluster
    _cluster.signal(signal.SIGCONT)
    _cluster.start()


@pytest.fixture
def relays(cluster, tmp_path_factory):
    home = tmp_path_factory.mktemp("relays")
    with ExitStack() as stack:
        yield [Relay(stack, each.remote, home / each.file.stem) for each in cluster.members]


def running(servers, lock="", **options):
    remotes = [server.remote for server in servers]
    return Running(
        Endpoint(remotes, leader_only=True, longest_pause=0.05, **options), COLUMNS, lock
    )


def put(cluster, *operations):
    nb.transact(OVN, cluster.remote, endpoints.NORTHBOUND, *operations)


def new_set(name):
    return {"op": "insert", "table": SETS, "row": {"name": name}}


def wait_for_names(ours, *names):
    wait_for(f"{names}", lambda: sorted(row["name"] for row in ours.rows(SETS)) == sorted(names))


def random_change(rng):
    name, letters = rng.choice("pqrstu"), rng.sample("abcd", rng.randrange(4))
    row = {
        "addresses": ["set", letters],
        "external_ids": ["map", [[k, rng.choice(["", '}{"'])] for k in letters]],
    }
    gone, where = ops.delete_where(SETS, "name", name), [["name", "==", name]]
    anew = [gone, {"op": "insert", "table": SETS, "row": {"name": name, **row}}]
    return rng.choice(
        [[gone], anew, *[[{"op": "update", "table": SETS, "where": where, "row": row}]] * 2]
    )


def test_the_replica_resumes_through_cuts_lost_replies_and_a_new_leader(cluster, relays):
    rng = random.Random(7)
    # A server keeps no more history than it has data.
    put(cluster, *(new_set(f"set{number}") for number in range(300)))
    with running(relays) as ours, running(cluster.members) as other:
        ours.wait_until_connected()
        for round_ in range(12):
            ours.transact(*random_change(rng), *random_change(rng))
            for relay in relays:
                relay.cut()
            if round_ == 6:
                cluster.leader().kill()
            for _ in range(10):
                other.transact(*random_change(rng))
            for relay in relays:
                relay.lose_a_reply(b'"transact"')
                relay.mend()
            ours.transact(*random_change(rng))
            dumped = nb.dump(OVN, cluster.remote, [SETS])[SETS]
            assert {row["_uuid"]: row for row in ours.rows(SETS)} == {
                row["_uuid"]: {**row, "addresses": set(nb.as_list(row["addresses"]))}
                for row in dumped
            }
    assert sum(relay.replies_lost for relay in relays) >= 12
    assert len(ours.loads) < 12


def test_a_new_leader_sends_only_what_has_happened_since(cluster, relays):
    names = [f"set{number}" for number in range(300)]
    put(cluster, *map(new_set, names))
    with running(relays) as ours:
        put(cluster, new_set("early"))
        wait_for_names(ours, *names, "early")
        for relay in relays:
            relay.cut()
        cluster.leader().kill()
        cluster.leader()
        put(cluster, new_set("late"))
        ours.changes.clear()
        for relay in relays:
            relay.mend()
        wait_for_names(ours, *names, "early", "late")
    assert (len(ours.loads), [change.after["name"] for change in ours.changes]) == (1, ["late"])


def test_a_frozen_leader_is_given_up_and_the_lock_has_one_holder_again(cluster):
    with (
        running(cluster.members, "turn", probe_interval=1) as first,
        running(cluster.members, "turn", probe_interval=1) as second,
    ):

        def holders():
            first.transact(), second.transact()
            return [each for each in (first, second) if each.client.has_lock.is_set()]

        assert len(wait_for("a holder", holders)) == 1
        cluster.leader().signal(signal.SIGSTOP)
        first.transact(ops.delete_where(SETS, "name", "after"), new_set("after"))
        wait_for_names(second, "after")
        (holder,) = wait_for("a holder", holders)
        holder.__exit__()
        wait_for("the lock", (second if holder is first else first).client.has_lock.is_set)
        assert not holder.client.has_lock.is_set()


def test_nobody_holds_a_lock_before_the_server_says_so(cluster, relays):
    with running(cluster.members, "turn") as holder:
        wait_for("the lock", holder.client.has_lock.is_set)
        with running(relays, "turn") as waiter:
            waiter.transact()
            for relay in relays:
                relay.hold()
            holder.__exit__()
            put(cluster, new_set("later"))
            assert not waiter.client.has_lock.is_set()
            for relay in relays:
                relay.mend()
            wait_for("the lock", waiter.client.has_lock.is_set)


def test_probes_keep_a_quiet_link_and_end_a_dead_one(cluster, relays):
    relay = relays[cluster.members.index(cluster.leader())]
    with running([relay], probe_interval=0.5) as ours:
        wait_for("two probes", lambda: relay.requests["echo"] >= 2)
        assert relay.connections == 1
        relay.black_hole()
        put(cluster, new_set("unheard"))
        wait_for_names(ours, "unheard")
        assert relay.connections == 2


def test_a_server_that_stays_silent_is_not_asked_for_its_rows_again_and_again(cluster, relays):
    relay = relays[cluster.members.index(cluster.leader())]
    with running([relay], probe_interval=0.5) as ours:
        ours.wait_until_connected()
        relay.hold()
        wait_for("a second try", lambda: relay.connections == 2)
        put(cluster, new_set("unheard"))
        relay.mend()
        wait_for_names(ours, "unheard")
    assert relay.requests["monitor_cond_since"] == 2


def test_a_changed_schema_is_followed_unless_it_lacks_a_column(cluster, tmp_path, caplog):
    def convert(edit):
        nb.convert(OVN, cluster.remote, tmp_path, lambda s: edit(s["tables"][SETS]["columns"]))

    put(cluster, new_set("kept"))
    with running(cluster.members) as ours:
        ours.wait_until_connected()
        convert(lambda columns: columns.pop("addresses"))
        wait_for("the complaint", lambda: "lacks Address_Set.addresses" in caplog.text)
        assert not ours.client.connected.is_set()
        convert(lambda columns: columns.update(novelty={"type": "string"}))
        ours.transact(new_set("new"))
        wait_for_names(ours, "kept", "new")
        assert "novelty" in ours.client.replica.schema[SETS]
    convert(len)


def test_a_rebuilt_cluster_is_taken_as_it_is(cluster):
    with running(cluster.members) as ours:
        ours.transact(new_set("old"))
        cluster.rebuild()
        put(cluster, new_set("new"))
        wait_for_names(ours, "new")


def test_tls_finds_the_leader_and_trusts_only_its_own_authority(cluster, tmp_path, caplog):
    (key, cert), (_, stranger) = certificate(tmp_path, "ours"), certificate(tmp_path, "theirs")
    ports = [free_port() for _ in cluster.members]
    cluster.kill()
    for member, port in zip(cluster.members, ports, strict=True):
        member.argv += [f"--remote=pssl:{port}:127.0.0.1", f"-p{key}", f"-c{cert}", f"-C{cert}"]
    cluster.start()
    remotes = tuple(f"ssl:127.0.0.1:{port}" for port in ports)
    with Running(endpoints.northbound(Ovsdb(remotes, key, cert, cert)), COLUMNS) as ours:
        ours.transact(new_set("secret"))
        wait_for_names(ours, "secret")
    with Running(endpoints.northbound(Ovsdb(remotes, key, cert, stranger)), COLUMNS) as wary:
        wait_for("the refusal", lambda: "CERTIFICATE_VERIFY_FAILED" in caplog.text)
    assert wary.loads == []


def test_the_pause_between_tries_is_short_unless_the_operator_says_otherwise():
    assert endpoints.northbound(Ovsdb()).longest_pause == 1
    assert endpoints.southbound(Ovsdb(ovsdb_retry_max_interval=180)).longest_pause == 180


@pytest.mark.parametrize(
    ("remotes", "option", "seconds"),
    [(1, None, 60), (3, None, 2.5), (3, 60000, 60), (1, 5000, 5), (3, 0, 0)],
)
def test_an_explicit_probe_interval_wins(remotes, option, seconds):
    ovsdb = Ovsdb(ovn_sb_connection=("unix:/sb",) * remotes, ovsdb_probe_interval=option)
    assert endpoints.southbound(ovsdb).probe_interval == seconds


def reader(remotes):
    return Running(
        Endpoint(remotes, consistent=True, probe_interval=1, longest_pause=0.05), COLUMNS
    )


def test_readers_spread_over_the_members_and_stay_there_when_the_leader_dies(cluster, relays):
    with ExitStack() as stack:
        readers = [stack.enter_context(reader([r.remote for r in relays])) for _ in range(24)]
        for each in readers:
            each.transact()
        leader = cluster.leader()
        others = [r for r, member in zip(relays, cluster.members, strict=True) if member != leader]
        on_followers = sum(relay.requests["monitor_cond_since"] for relay in others)
        assert on_followers
        leader.kill()
        readers[0].transact(ops.delete_where(SETS, "name", "after"), new_set("after"))
        for each in readers:
            each.transact()
            assert [row["name"] for row in each.rows(SETS)] == ["after"]
        assert sum(relay.requests["monitor_cond_since"] for relay in others) >= 24


def test_a_reader_on_a_follower_that_lags_waits_for_every_commit(cluster, relays):
    leader = cluster.leader()
    follower = next(member for member in cluster.members if member != leader)
    to_leader, to_follower = (relays[cluster.members.index(each)] for each in (leader, follower))

    def on_follower():
        ours = reader([to_leader.remote, to_follower.remote]).__enter__()
        ours.transact()
        return ours if to_follower.requests["monitor_cond_since"] else ours.__exit__()

    ours = wait_for("a reader on the follower", on_follower)
    with ExitStack() as stack:
        stack.push(ours)
        threads = stack.enter_context(ThreadPoolExecutor(1))
        stack.callback(follower.signal, signal.SIGCONT)
        follower.signal(signal.SIGSTOP)
        # A member takes only so many of the leader's messages before it turns to its clients.
        names = [f"set{number}" for number in range(200)]
        with running([leader]) as writer:
            for name in names:
                writer.transact(new_set(name))
        asked = to_leader.requests["transact"] + to_follower.requests["transact"]
        seen = threads.submit(lambda: (ours.transact(), len(ours.rows(SETS)))[1])
        wait_for(
            "the question",
            lambda: to_leader.requests["transact"] + to_follower.requests["transact"] > asked,
        )
        follower.signal(signal.SIGCONT)
        assert seen.result() == len(names)
        # Each member has locks of its own, and only the leader's count.
        with running([leader], "northd") as holder:
            wait_for("the lock", holder.client.has_lock.is_set)
            assert ours.wait_for(ours.client.is_lock_held("northd"))


@pytest.fixture
def ovsdb_relay(cluster, relays, tmp_path_factory):
    """OVSDB's own kind of relay, and the link between it and the leader."""
    link, home = relays[cluster.members.index(cluster.leader())], tmp_path_factory.mktemp("relay")
    source, remote = f"relay:{endpoints.NORTHBOUND}:{link.remote}", f"unix:{home}/socket"
    argv = [OVN.program("ovsdb-server"), source, f"--remote=p{remote}", f"--unixctl={home}/ctl"]
    daemon = Daemon(argv, home / "log", {"OVS_RUNDIR": str(home)})
    wait_for("the relay", lambda: link.requests["monitor_cond_since"])
    yield remote, link
    daemon.kill()


def test_a_relay_is_no_leader(ovsdb_relay):
    with Running(endpoints.northbound(Ovsdb((ovsdb_relay[0],))), COLUMNS, "turn") as ours:
        wait_for("the refusal", lambda: "it is a relay" in ours.client.last_failure)
        assert (ours.loads, ours.client.has_lock.is_set()) == ([], False)


def test_a_reader_on_a_relay_that_lags_waits_for_every_commit(cluster, ovsdb_relay):
    remote, link = ovsdb_relay
    with reader([remote]) as ours:
        ours.transact()
        link.lag = 0.3
        put(cluster, new_set("late"))
        assert ours.transact() == []
        assert [row["name"] for row in ours.rows(SETS)] == ["late"]


def test_a_server_that_stops_is_not_said_to_have_replaced_its_database(tmp_path_factory, caplog):
    server = OvsdbServer(OVN, "ovn/ovn-nb.ovsschema", tmp_path_factory.mktemp("one"), "nb")
    try:
        with running([server]) as ours:
            ours.wait_until_connected()
            run([OVN.program("ovs-appctl"), f"--target={server.control}", "exit"])
            wait_for("the warning", lambda: "the server has closed the database" in caplog.text)
    finally:
        server.kill()

from collections import Counter

from hypothesis import given, settings
from hypothesis import strategies as st

from deuteron.features.routers.scheduling import choose, rebalance
from deuteron.features.routers.tables import MOST_CHASSIS

NAMES = [f"chassis-{n}" for n in range(9)]
CANDIDATES = st.dictionaries(st.sampled_from(NAMES), st.sets(st.sampled_from("abc"), max_size=1))
LISTS = st.lists(st.sampled_from(NAMES), unique=True, max_size=MOST_CHASSIS)
LOADS = st.dictionaries(st.tuples(st.sampled_from(NAMES), st.integers(0, 4)), st.integers(0, 50))


def schedule(count, candidates, seed=""):
    load = Counter()
    for number in range(count):
        chosen = choose(f"{seed}{number}", [], candidates, load)
        load.update((chassis, rank) for rank, chassis in enumerate(chosen))
        yield load


def spread(load, candidates, rank):
    counts = [load[chassis, rank] for chassis in candidates]
    return max(counts) - min(counts)


@settings(max_examples=25)
@given(st.integers(1, 9), st.text(max_size=3))
def test_after_each_router_loads_differ_by_at_most_one_at_each_priority(size, seed):
    candidates = dict.fromkeys(NAMES[:size], ())
    for load in schedule(30, candidates, seed):
        assert max(spread(load, candidates, rank) for rank in range(MOST_CHASSIS)) <= 1


def test_primaries_stay_balanced_across_zones():
    candidates = {chassis: {"abc"[n % 3]} for n, chassis in enumerate(NAMES)}
    assert max(spread(load, candidates, 0) for load in schedule(90, candidates)) <= 1


@given(LISTS, CANDIDATES, LOADS)
def test_a_list_is_full_valid_and_keeps_its_primary(current, candidates, load):
    chosen = choose("router", current, candidates, load)
    assert len(set(chosen)) == len(chosen) == min(len(candidates), MOST_CHASSIS)
    assert set(chosen) <= candidates.keys()
    kept = [chassis for chassis in current if chassis in candidates]
    assert not kept or chosen[0] == kept[0]


@given(LISTS, CANDIDATES, LOADS)
def test_the_top_of_a_list_spans_the_zones(current, candidates, load):
    chosen = choose("router", current, candidates, load)
    zones = set().union(*candidates.values())
    top = len(zones) + bool(chosen and not candidates[chosen[0]])
    assert set().union(*(candidates[chassis] for chassis in chosen[:top])) == zones


@given(LISTS, CANDIDATES, LOADS, LOADS)
def test_choosing_again_changes_nothing_whatever_the_load(current, candidates, load, later):
    chosen = choose("router", current, candidates, load)
    assert choose("router", chosen, candidates, later) == chosen
    assert choose("router", current, dict(reversed(candidates.items())), load) == chosen


@given(st.lists(st.sampled_from(NAMES[:4]), min_size=1, max_size=40), st.integers(4, 6))
def test_rebalancing_evens_the_load_with_the_fewest_moves(hosts, size):
    primaries = {f"router-{n}": chassis for n, chassis in enumerate(hosts)}
    moves = rebalance(primaries, dict.fromkeys(primaries, NAMES[:size]))
    after = Counter({**primaries, **moves}.values())
    assert max(after.values()) - min(after[chassis] for chassis in NAMES[:size]) <= 1
    share, extra = divmod(len(hosts), size)
    fullest_first = sorted(Counter(hosts).values(), reverse=True)
    assert len(moves) == sum(max(0, n - share - (i < extra)) for i, n in enumerate(fullest_first))

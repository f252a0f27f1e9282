import random
from itertools import pairwise

import pytest

from deuteron.features.firewalls.policies import MOST_RULES
from deuteron.features.firewalls.priorities import CEILING, FLOOR, assign


def assert_ordered(rules, priorities):
    assert all(a > b for a, b in pairwise([CEILING, *map(priorities.get, rules), FLOOR]))


@pytest.mark.parametrize("length", [0, 1, 10, 1000, MOST_RULES - 1])
def test_one_more_rule_anywhere_moves_no_other(length):
    rules = [*map(str, range(length))]
    before = assign(rules, {})
    for position in {0, length // 2, length}:
        longer = [*rules[:position], "new", *rules[position:]]
        assert_ordered(longer, after := assign(longer, before))
        assert after.items() >= before.items()


@pytest.mark.parametrize("place", ["first", "last", "before the last", "middle"])
def test_many_rules_in_one_place_move_few_each(place):
    rules = [*map(str, range(100))]
    priorities, moved = assign(rules, {}), 0
    for number in range(300):
        position = {"first": 0, "last": len(rules), "before the last": -1, "middle": 50}[place]
        rules.insert(position, f"new {number}")
        before, priorities = priorities, assign(rules, priorities)
        assert_ordered(rules, priorities)
        moved += len(before.items() - priorities.items())
    assert moved <= (0 if place in ("first", "last") else 300 * 20)


def test_any_change_keeps_the_order():
    rng, priorities = random.Random(1), {}
    for size in (*[8] * 200, MOST_RULES, MOST_RULES, 3):
        rules = rng.sample([*map(str, range(size))], rng.randrange(size + 1))
        assert_ordered(rules, priorities := assign(rules, priorities))

"""Gives a policy's rules ACL priorities with gaps, so that a new one moves no other. Pure."""

from collections.abc import Mapping, Sequence
from difflib import SequenceMatcher
from typing import TypeVar

T = TypeVar("T", bound=str)

# Rules lie between these two. Security groups and private VLANs are below both.
CEILING, FLOOR = 32767, 1100
_STEP = 16


def assign(rules: Sequence[T], former: Mapping[T, int]) -> dict[T, int]:
    """Descending. Rules that are still in their former order keep theirs, if there is room."""
    matcher = SequenceMatcher(
        None, sorted(former, key=lambda rule: -former[rule]), rules, autojunk=False
    )
    kept = {
        position: former[rules[position]]
        for _, start, size in matcher.get_matching_blocks()
        for position in range(start, start + size)
    }
    fixed = {-1: CEILING, **kept, len(rules): FLOOR}
    for position in range(len(rules)):
        if position not in fixed:
            fixed |= _fill_around(position, fixed, len(rules))
    return {rule: fixed[position] for position, rule in enumerate(rules)}


def _fill_around(position: int, fixed: Mapping[int, int], length: int) -> dict[int, int]:
    """The run without priorities that starts there. Where it does not fit, its neighbours move."""
    reach = 0
    while True:
        before = max(position - 1 - reach, -1)
        after = min(each for each in fixed if each > min(position + reach, length - 1))
        step = (fixed[before] - fixed[after]) // (after - before)
        # Once rules must move, they get room for several more.
        if step >= (_STEP // 2 if reach else 1):
            break
        reach = 2 * reach + 1
    is_first, is_last = before == -1, after == length
    step = min(step, _STEP) if is_first or is_last else step
    spare = fixed[before] - fixed[after] - step * (after - before)
    # Most rules are added at an end, so that is where the room stays.
    top = fixed[before] - (spare // 2 if is_first and is_last else spare if is_first else 0)
    return {each: top - step * (each - before) for each in range(before + 1, after)}

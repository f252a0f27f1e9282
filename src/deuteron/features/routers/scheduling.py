"""Chooses the chassis for a router's gateways, best first. Pure.

OVN uses the first that lives. So the load is balanced at each rank apart: when a chassis dies,
its routers then spread over all the others.
"""

import zlib
from collections import Counter
from collections.abc import Callable, Collection, Mapping, Sequence

from deuteron.features.ids import RouterId
from deuteron.features.routers.tables import MOST_CHASSIS

# The zones of each chassis that may carry the router.
Candidates = Mapping[str, Collection[str]]
# The number of routers for each chassis and rank.
Load = Mapping[tuple[str, int], int]
_Cost = Callable[[str, int], int]

_TIES = 2**16


def choose(
    router_id: RouterId, current: Sequence[str], candidates: Candidates, load: Load
) -> list[str]:
    """A valid primary stays. Valid standbys keep their order, unless that leaves a zone out."""
    kept = [chassis for chassis in current if chassis in candidates]
    size, cost = min(MOST_CHASSIS, len(candidates)), _cost(router_id, load)
    chosen = _one_of_each_zone(kept, candidates, size, cost)
    chosen += [chassis for chassis in kept if chassis not in chosen][: max(size - len(chosen), 0)]
    others = sorted(candidates.keys() - set(chosen))
    return chosen + _cheapest(range(len(chosen), size), others, cost)


def rebalance(
    primaries: Mapping[RouterId, str], candidates: Mapping[RouterId, Collection[str]]
) -> dict[RouterId, str]:
    """The new primary of each router that must move for the loads to be even. None moves twice."""
    on: dict[str, list[RouterId]] = {
        chassis: [] for each in candidates.values() for chassis in each
    }
    for router_id, chassis in sorted(primaries.items()):
        on.setdefault(chassis, []).append(router_id)
    load = Counter({chassis: len(routers) for chassis, routers in on.items()})
    moves: dict[RouterId, str] = {}

    def next_move() -> tuple[RouterId, str] | None:
        for source in sorted(on, key=lambda chassis: (-load[chassis], chassis)):
            for router_id in on[source] if load[source] > min(load.values()) + 1 else ():
                target = min(candidates[router_id], key=lambda c: (load[c], c), default=source)
                if load[target] + 1 < load[source]:
                    return router_id, target
        return None

    while move := next_move():
        router_id, target = move
        on[primaries[router_id]].remove(router_id)
        load.update({primaries[router_id]: -1, target: 1})
        moves[router_id] = target
    return moves


def _cost(router_id: RouterId, load: Load) -> _Cost:
    """The load at the rank counts most, then the chassis' whole load, then a hash."""
    totals: Counter[str] = Counter()
    for (chassis, _), count in load.items():
        totals[chassis] += count
    # Large enough that no sum over a list carries into the next place.
    per_total = _TIES * MOST_CHASSIS
    per_rank = per_total * (totals.total() + 1)

    def cost(chassis: str, rank: int) -> int:
        tie = zlib.crc32(f"{router_id} {rank} {chassis}".encode()) * 2654435761 // _TIES % _TIES
        return load.get((chassis, rank), 0) * per_rank + totals[chassis] * per_total + tie

    return cost


def _one_of_each_zone(
    kept: Sequence[str], candidates: Candidates, size: int, cost: _Cost
) -> list[str]:
    chosen = list(kept[:1])
    if len({frozenset(zones) for zones in candidates.values()}) == 1:
        return chosen
    while len(chosen) < size:
        covered = {zone for chassis in chosen for zone in candidates[chassis]}
        fresh = [chassis for chassis, zones in candidates.items() if not covered.issuperset(zones)]
        if not fresh:
            break
        cheapest = min(fresh, key=lambda chassis: (cost(chassis, len(chosen)), chassis))
        chosen.append(next((chassis for chassis in kept if chassis in fresh), cheapest))
    return chosen


def _cheapest(ranks: range, chassis: Sequence[str], cost: _Cost) -> list[str]:
    """A different chassis for each rank, at the least sum. Rank by rank would strand the last."""
    # For each set of ranks: the best way to fill it from the chassis seen so far.
    best: dict[frozenset[int], tuple[int, dict[int, str]]] = {frozenset(): (0, {})}
    for name in chassis if ranks else ():
        costs = {rank: cost(name, rank) for rank in ranks}
        for filled, (total, picks) in list(best.items()):
            for rank in costs.keys() - filled:
                grown, new_total = filled | {rank}, total + costs[rank]
                if grown not in best or new_total < best[grown][0]:
                    best[grown] = new_total, {**picks, rank: name}
    return [best[frozenset(ranks)][1][rank] for rank in ranks]

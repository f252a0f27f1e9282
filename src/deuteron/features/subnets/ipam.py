"""Hands out addresses. The caller holds the network's lock.

What is free in a subnet's pools is stored as ranges, so each step is an index look-up whatever
the subnet's size. The search goes round, so that an address is not reused while neighbours may
still have it cached. Its cursor may lag behind over addresses in use, and catches up before one
of them is freed.
"""

import time
from collections.abc import Iterable, Mapping, Sequence
from ipaddress import IPv4Address, IPv6Address, ip_address

import sqlalchemy as sa

from deuteron.core.db.transaction import Tx
from deuteron.core.errors import Conflict
from deuteron.features.ids import PortId, SubnetId
from deuteron.features.subnets.tables import FreeRange, PortAddress, Subnet

START = "0" * 32
# In `Tx.notes`: the next free address and its range, for the next port of a bulk request.
_NEXT = "next free"

Pools = Sequence[Mapping[str, str]]

_subnet: sa.BindParameter[str] = sa.bindparam("subnet")
_RANGES = sa.select(FreeRange.low, FreeRange.high).where(FreeRange.subnet_id == _subnet)
_RANGES_FROM = _RANGES.where(FreeRange.high >= sa.bindparam("at")).order_by(FreeRange.high).limit(2)
_CURSOR = sa.select(Subnet.next_address).where(Subnet.id == _subnet).scalar_subquery()
_RANGE_AHEAD = (
    _RANGES.add_columns(_CURSOR.label("at"))
    .where(FreeRange.high >= _CURSOR)
    .order_by(FreeRange.high)
    .limit(1)
)
_THE_RANGE = sa.and_(FreeRange.subnet_id == _subnet, FreeRange.high == sa.bindparam("at"))
_RESIZE = FreeRange.table.update().where(_THE_RANGE)
_DROP = FreeRange.table.delete().where(_THE_RANGE)
_THE_ADDRESS = sa.and_(
    PortAddress.subnet_id == _subnet, PortAddress.ip_address == sa.bindparam("address")
)
_HOLDER = sa.select(PortAddress.port_id).where(_THE_ADDRESS)
_UNASSIGN = PortAddress.table.delete().where(_THE_ADDRESS)


def set_pools(tx: Tx, subnet_id: SubnetId, pools: Pools) -> None:
    used = sorted(_number(row.ip_address) for row in tx.select(PortAddress.subnet_id, [subnet_id]))
    tx.notes.pop((_NEXT, subnet_id), None)
    tx.delete(FreeRange.subnet_id, [subnet_id])
    spans = (span for low, high in _spans(pools) for span in _without(low, high, used))
    tx.insert(*(_row(subnet_id, *span) for span in spans))


def assign_any(tx: Tx, subnet: Subnet, port_id: PortId) -> str | None:
    """None if the pools are used up."""
    if not (found := tx.notes.get((_NEXT, subnet.id)) or _next_free(tx, subnet.id)):
        tx.set_value(Subnet.next_address, subnet.id, START)
        if not (found := _next_free(tx, subnet.id)):
            return None
    number, span = found
    _take_from(tx, subnet.id, span, number)
    if number < span[1]:
        tx.notes[_NEXT, subnet.id] = number + 1, (number + 1, span[1])
    address = str(IPv4Address(number) if subnet.ip_version == 4 else IPv6Address(number))
    _give(tx, subnet.id, address, port_id)
    return address


def assign(tx: Tx, subnet: Subnet, port_id: PortId, address: str) -> None:
    """The address may lie outside the pools."""
    if holder(tx, subnet.id, address):
        raise Conflict(
            "IpAddressAlreadyAllocated",
            f"IP address {address} already allocated in subnet {subnet.id}",
        )
    number = _number(address)
    ranges = _ranges_from(tx, subnet.id, number)
    if ranges and ranges[0][0] <= number:
        _take_from(tx, subnet.id, ranges[0], number)
    _give(tx, subnet.id, address, port_id)


def holder(tx: Tx, subnet_id: SubnetId, address: str) -> PortId | None:
    return next(iter(tx.values(_HOLDER, subnet=subnet_id, address=address)), None)


def release(tx: Tx, subnet: Subnet, address: str) -> None:
    tx.notes.pop((_NEXT, subnet.id), None)
    tx.run(_UNASSIGN, subnet=subnet.id, address=address)
    ahead = _next_free(tx, subnet.id)
    tx.set_value(Subnet.next_address, subnet.id, _hex(ahead[0]) if ahead else START)
    low = high = number = _number(address)
    if not any(first <= number <= last for first, last in _spans(subnet.allocation_pools)):
        return
    for first, last in _ranges_from(tx, subnet.id, max(number - 1, 0)):
        if last == number - 1 or first == number + 1:
            low, high = min(low, first), max(high, last)
            tx.run(_DROP, subnet=subnet.id, at=_hex(last))
    tx.insert(_row(subnet.id, low, high))


def _give(tx: Tx, subnet_id: SubnetId, address: str, port_id: PortId) -> None:
    # Not the start of the transaction, when the last holder may still have had it.
    now = time.time()
    tx.insert(PortAddress(subnet_id=subnet_id, ip_address=address, port_id=port_id, held_since=now))


def _next_free(tx: Tx, subnet_id: SubnetId) -> tuple[int, tuple[int, int]] | None:
    """The first free number at or after the cursor, and its range."""
    if (row := tx.first(_RANGE_AHEAD, subnet=subnet_id)) is None:
        return None
    low, high, cursor = (int(text, 16) for text in row)
    return max(low, cursor), (low, high)


def _ranges_from(tx: Tx, subnet_id: SubnetId, number: int) -> list[tuple[int, int]]:
    """The first two free ranges that end at the number or later."""
    rows = tx.all(_RANGES_FROM, subnet=subnet_id, at=_hex(number))
    return [(int(low, 16), int(high, 16)) for low, high in rows]


def _take_from(tx: Tx, subnet_id: SubnetId, span: tuple[int, int], number: int) -> None:
    tx.notes.pop((_NEXT, subnet_id), None)
    low, high = span
    if number < high:
        tx.run(_RESIZE, subnet=subnet_id, at=_hex(high), low=_hex(number + 1))
    else:
        tx.run(_DROP, subnet=subnet_id, at=_hex(high))
    if low < number:
        tx.insert(_row(subnet_id, low, number - 1))


def _without(low: int, high: int, used: Sequence[int]) -> Iterable[tuple[int, int]]:
    for number in (*(n for n in used if low <= n <= high), high + 1):
        if low < number:
            yield low, number - 1
        low = number + 1


def _spans(pools: Pools) -> list[tuple[int, int]]:
    return [(_number(pool["start"]), _number(pool["end"])) for pool in pools]


def _row(subnet_id: SubnetId, low: int, high: int) -> FreeRange:
    return FreeRange(subnet_id=subnet_id, low=_hex(low), high=_hex(high))


def _number(address: str) -> int:
    return int(ip_address(address))


def _hex(number: int) -> str:
    return f"{number:032x}"

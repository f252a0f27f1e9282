"""Bounds what one project, and all together, can have under way in a worker."""

from collections import Counter
from collections.abc import Callable

from deuteron.core.errors import Overloaded, TooManyRequests

MOST_REQUESTS = 512
MOST_BODY_BYTES = 32 * 2**20
# All projects together get this many times one project's share, and Nova and admins half of that.
_SHARES = 8


class _Budget:
    def __init__(self, share: int, what: str) -> None:
        self._share, self._what = share, what
        self._used: Counter[str] = Counter()
        self._total = 0

    def take(self, project_id: str, amount: int, shares: int) -> None:
        if self._used[project_id] + amount > self._share * shares:
            raise TooManyRequests(
                f"This project has more than {self._share * shares} {self._what} under way."
            )
        if self._total + amount > self._share * _SHARES:
            raise Overloaded(f"This server has too many {self._what} under way.")
        self._used[project_id] += amount
        self._total += amount

    def give_back(self, project_id: str, amount: int) -> None:
        self._total -= amount
        self._used[project_id] -= amount
        if not self._used[project_id]:
            del self._used[project_id]


class Admission:
    def __init__(self, max_body_size: int) -> None:
        self._requests = _Budget(MOST_REQUESTS, "requests")
        self._bodies = _Budget(max(MOST_BODY_BYTES, 2 * max_body_size), "bytes of request bodies")

    def admit(
        self, project_id: str, *, is_privileged: bool, on_end: list[Callable[[], None]]
    ) -> Callable[[int], None]:
        """Returns the function that counts the body's bytes as they arrive."""
        shares, size = _SHARES // 2 if is_privileged else 1, 0

        def count_bytes(amount: int) -> None:
            nonlocal size
            self._bodies.take(project_id, amount, shares)
            size += amount

        def end() -> None:
            self._requests.give_back(project_id, 1)
            self._bodies.give_back(project_id, size)

        self._requests.take(project_id, 1, shares)
        on_end.append(end)
        return count_bytes

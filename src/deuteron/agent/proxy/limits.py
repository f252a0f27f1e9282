"""Counts what each guest uses. No I/O."""

from collections import Counter, deque

from deuteron.core.config.agent import GuestLimits


class Shares:
    """Each holder may have so many of something at once."""

    def __init__(self, most: int) -> None:
        self._most = most
        self._held: Counter[str] = Counter()

    def take(self, holder: str) -> bool:
        if self._held[holder] >= self._most:
            return False
        self._held[holder] += 1
        return True

    def give_back(self, holder: str) -> None:
        self._held[holder] -= 1
        if not self._held[holder]:
            del self._held[holder]


class Rates:
    """Neutron's two sliding windows. A refused request does not count."""

    def __init__(self, limits: GuestLimits) -> None:
        self._versions = limits.ip_versions if limits.rate_limit_enabled else ()
        self._windows = (
            (limits.base_window_duration, limits.base_query_rate_limit),
            (limits.burst_window_duration, limits.burst_query_rate_limit),
        )
        self._longest, self._most = map(max, zip(*self._windows, strict=True))
        # The times of each guest's accepted requests. The guest that called last comes last.
        self._accepted: dict[str, deque[float]] = {}

    def admit(self, guest: str, ip_version: int, now: float) -> bool:
        if str(ip_version) not in self._versions:
            return True
        times = self._accepted.get(guest) or deque(maxlen=self._most)
        if any(len(times) >= most and now - times[-most] < span for span, most in self._windows):
            return False
        times.append(now)
        self._accepted.pop(guest, None)
        self._accepted[guest] = times
        while now - self._accepted[idlest := next(iter(self._accepted))][-1] > self._longest:
            del self._accepted[idlest]
        return True

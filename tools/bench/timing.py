"""Sends requests, and times them."""

import contextlib
import http.client
import statistics
import sys
import time

from deuteron.core.api.json_io import PENDING_HEADER


def timed(api, requests):
    """Each reply's body, and how many milliseconds each took."""
    bodies, times = [], []
    for method, path, body in requests:
        started = time.perf_counter()
        reply = api.request(method, path, body)
        times.append((time.perf_counter() - started) * 1000)
        if reply.status >= 300 or PENDING_HEADER in reply.headers:
            sys.exit(f"{method} {path} did not land: {reply.status} {reply.body}")
        bodies.append(reply.body)
    return bodies, times


def report(work, times):
    p99 = sorted(times)[len(times) * 99 // 100]
    print(f"{work:<24}{statistics.median(times):>8.1f} ms{p99:>8.1f} ms")


class Targets:
    """Prints figures beside their limits."""

    def __init__(self):
        self.are_met = True

    def show(self, title, figure, limit=None):
        is_missed = limit is not None and figure > limit
        self.are_met &= not is_missed
        against = "" if limit is None else f"{limit:>8g}{'  missed' * is_missed}"
        print(f"  {title:<56}{figure:>10.2f}{against}", flush=True)


def scrape(port, is_over, headers=None):
    """The number of whole lists. Reading them is not the server's work, so they are dropped."""
    count = 0
    with contextlib.closing(http.client.HTTPConnection("127.0.0.1", port, timeout=600)) as client:
        while not is_over.is_set():
            client.request("GET", "/v2.0/ports", headers=headers or {})
            reply = client.getresponse()
            while reply.read(2**20):
                pass
            count += reply.status == 200
    return count


def milliseconds(call, *args, **values):
    started = time.monotonic()
    call(*args, **values)
    return (time.monotonic() - started) * 1000

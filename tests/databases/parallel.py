"""Sends requests at the same time, each on a connection of its own, so that all workers serve."""

import collections
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from deuteron.lab.client import ApiClient

# On a busy machine, a worker may lose one key to the others several times, and then tries later.
CONTENDED = pytest.mark.warns("other writers keep changing it")


def at_once(project, requests, ports=None):
    """The replies to (method, path, body). `ports` names several servers, which take turns."""
    ports = ports or [project.lab.server.port]

    def send(n):
        with closing(ApiClient(ports[n % len(ports)], project.headers)) as client:
            return client.request(*requests[n])

    with ThreadPoolExecutor(len(requests)) as threads:
        return list(threads.map(send, range(len(requests))))


def outcomes(replies):
    """How often each status of success, and each type of error, came back."""
    return collections.Counter(
        reply.status if reply.status < 300 else reply.body["NeutronError"]["type"]
        for reply in replies
    )


def new_port(network, **values):
    return "POST", "ports", {"port": {"network_id": network["id"], **values}}

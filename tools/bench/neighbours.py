"""Times one project's requests while another does its worst within the default limits."""

import argparse
import multiprocessing
import secrets
import signal
import socket
import statistics
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress

from harness.keystone import Keystone
from tools.bench import usage
from tools.bench.stage import Stage
from tools.bench.timing import Targets

_MOST_SLOWDOWN = 20
_SECONDS = 8


def _at_once(work, items):
    with ThreadPoolExecutor(len(items)) as pool:
        return list(pool.map(work, items))


class Neighbour:
    """Each of its loads prepares, and returns the function that is the load itself."""

    def __init__(self, stage, keystone):
        self._stage, self._keystone = stage, keystone
        self._token = keystone.token(keystone.user("member"))
        self._api = stage.client(self._token)

    def _send(self, *request):
        return self._stage.client(self._token).request_bytes(*request)

    def _network(self, cidr):
        network = self._api.create("networks")
        return network["id"], self._api.create(
            "subnets", network_id=network["id"], ip_version=4, cidr=cidr
        )

    def slaac_subnets_and_deletes_behind_them(self):
        network_id, _ = self._network("10.1.0.0/16")
        ports = self._api.call("POST", "ports", {"ports": [{"network_id": network_id}] * 400})
        slaac = {"network_id": network_id, "ip_version": 6, "ipv6_address_mode": "slaac"}
        subnets = {"subnets": [{**slaac, "cidr": f"fd00:{n:x}::/64"} for n in range(1, 21)]}

        def send(number):
            time.sleep(0.2 * bool(number))
            self._send(
                *(
                    ("DELETE", f"ports/{ports[number]['id']}")
                    if number
                    else ("POST", "subnets", subnets)
                )
            )

        return lambda: _at_once(send, range(21))

    def forwarding_of_16384_ports(self):
        api, admin = self._api, self._stage.service
        public = admin.create("networks", {"router:external": True})["id"]
        admin.create("subnets", network_id=public, ip_version=4, cidr="198.18.0.0/24")
        router = api.create("routers", external_gateway_info={"network_id": public})
        (network_id, first), (_, second) = (
            self._network("10.2.0.0/24"),
            self._network("10.3.0.0/24"),
        )
        add = f"routers/{router['id']}/add_router_interface"
        api.call("PUT", add, {"subnet_id": first["id"]})
        port = api.create("ports", network_id=network_id)
        floating_ip = api.create("floatingips", floating_network_id=public)
        path = f"floatingips/{floating_ip['id']}/port_forwardings"
        target = {
            "internal_port_id": port["id"],
            "internal_ip_address": port["fixed_ips"][0]["ip_address"],
        }
        ranges = dict.fromkeys(("external_port_range", "internal_port_range"), "1:16384")

        def load():
            self._send("POST", path, {"port_forwarding": {"protocol": "tcp", **target, **ranges}})
            self._send("PUT", add, {"subnet_id": second["id"]})

        return load

    def lists_of_large_address_groups(self):
        addresses = [f"10.0.{n // 250}.{n % 250}/32" for n in range(10_000)]
        for _ in range(200):
            self._api.create("address-groups", addresses=addresses)
        return lambda: _at_once(lambda _: self._send("GET", "address-groups").status, range(8))

    def junk_tokens_while_keystone_is_silent(self):
        def ask(_):
            return self._stage.client(secrets.token_hex(32)).request("GET", "ports").status

        def load():
            self._keystone.signal(signal.SIGSTOP)
            with ThreadPoolExecutor(1) as pool:
                pool.submit(_at_once, ask, range(200))
                time.sleep(_SECONDS)
                self._keystone.signal(signal.SIGCONT)

        return load

    def unfinished_bodies(self):
        head = f"POST /v2.0/ports HTTP/1.1\r\nHost: a\r\nX-Auth-Token: {self._token}\r\n"
        request = f"{head}Content-Length: {2**21}\r\n\r\n".encode() + b" " * (2**21 - 1)

        def load():
            with ExitStack() as stack:
                for _ in range(300):
                    with suppress(OSError):
                        address = "127.0.0.1", self._stage.lab.server.port
                        stack.enter_context(socket.create_connection(address, 5)).sendall(request)

        return load

    def a_hundred_busy_clients(self):
        network_id, _ = self._network("10.4.0.0/24")
        port, deadline = self._api.create("ports", network_id=network_id), None

        def rename(number):
            api = self._stage.client(self._token)
            while time.monotonic() < deadline:
                api.request(
                    "PUT", f"ports/{port['id']}", {"port": {"name": f"{number} {time.time()}"}}
                )

        def load():
            nonlocal deadline
            deadline = time.monotonic() + _SECONDS
            _at_once(rename, range(100))

        return load

    def _shared_network(self):
        """The one on which the timed requests make their ports."""
        network_id = self._stage.network["id"]
        self._stage.service.update(f"networks/{network_id}", shared=True)
        return network_id

    def twenty_clients_on_the_same_network(self):
        network_id = self._shared_network()

        def create_and_delete(_):
            api, deadline = self._stage.client(self._token), time.monotonic() + _SECONDS
            while time.monotonic() < deadline:
                api.delete(f"ports/{api.create('ports', network_id=network_id)['id']}")

        return lambda: _at_once(create_and_delete, range(20))

    def a_bulk_of_500_ports_on_the_same_network(self):
        body = {"ports": [{"network_id": self._shared_network()}] * 500}
        return lambda: self._stage.client(self._token).call("POST", "ports", body)

    def refused_bulks_on_the_same_network(self):
        """Each fails at its last port, so no quota ends the load."""
        usual = {"network_id": self._shared_network()}
        body = {"ports": [*[usual] * 499, {**usual, "security_groups": [usual["network_id"]]}]}

        def send(_):
            deadline = time.monotonic() + _SECONDS
            while time.monotonic() < deadline:
                self._send("POST", "ports", body)

        return lambda: _at_once(send, range(8))


_LOADS = [name for name in vars(Neighbour) if not name.startswith("_")]


def _boots(stage, goes_on):
    """Milliseconds for a create and for a bind, each with its NB row."""
    creates, binds = [], []
    while goes_on(len(creates)):
        started = time.perf_counter()
        port_id = stage.create()
        creates.append(((created := time.perf_counter()) - started) * 1000)
        stage.bind(port_id)
        binds.append((time.perf_counter() - created) * 1000)
        time.sleep(0.05)
    return {"create": creates, "bind": binds}


def main(argv):
    parser = argparse.ArgumentParser("scripts/bench neighbours", description=__doc__)
    parser.add_argument("--only", choices=_LOADS, action="append", help="repeatable")
    chosen, targets = parser.parse_args(argv).only or _LOADS, Targets()
    with Keystone() as keystone, ExitStack() as stack:
        # With a longer wait, the neighbour's own requests would only last longer.
        stage = Stage(stack, "Deuteron", keystone, None, {"deuteron": {"ovn_wait": 5}})
        stage.lab.central.northd.kill()
        neighbour = Neighbour(stage, keystone)
        idle = {
            name: statistics.median(times)
            for name, times in _boots(stage, lambda count: count < 50).items()
        }
        print(f"Idle, at the median: {', '.join(f'a {n} {ms:.1f} ms' for n, ms in idle.items())}")
        for name in chosen:
            load = multiprocessing.get_context("fork").Process(
                target=getattr(neighbour, name)(), daemon=True
            )
            stage.rest()
            deadline = time.monotonic() + _SECONDS
            load.start()
            found = _boots(
                stage,
                lambda _, load=load, until=deadline: load.is_alive() or time.monotonic() < until,
            )
            if load.exitcode:
                return f"The load {name} has failed"
            print(f"{name.replace('_', ' ').capitalize()}: times the idle median")
            for request, times in found.items():
                targets.show(f"A {request}, median", statistics.median(times) / idle[request])
                targets.show(f"A {request}, slowest", max(times) / idle[request], _MOST_SLOWDOWN)
        peak = max(usage.peak_mebibytes(int(each.name)) for each in stage.processes())
        targets.show("The largest process at its peak, MiB", peak)
    return int(not targets.are_met)

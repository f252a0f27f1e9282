"""Checks that one more of something costs Deuteron the same among ten times as many."""

import argparse
import itertools
import operator

from deuteron.lab.cloud import Lab
from harness import northbound
from harness.project import Project
from harness.sql_servers import MariaDbAsDeployed
from tools.bench import usage
from tools.bench.timing import Targets

_MOST_GROWTH = 1.5
_SAMPLE = 20
_UNLIMITED = ("network", "subnet", "port", "router_route", "security_group_rule")
_OPTIONS = {
    "DEFAULT": {"dns_domain": "cloud.test."},
    "ml2": {"extension_drivers": "dns"},
    "quotas": {f"quota_{name}": -1 for name in _UNLIMITED},
    "deuteron": {"ovn_wait": 60},
}

# Each of these returns a function that adds some, and takes their numbers.


def rules(api):
    tcp = {
        "security_group_id": api.create("security-groups")["id"],
        "direction": "ingress",
        "protocol": "tcp",
    }

    def add(numbers):
        listed = [{**tcp, "port_range_min": n + 1, "port_range_max": n + 1} for n in numbers]
        api.call("POST", "security-group-rules", {"security_group_rules": listed})

    return add


def subnets(api):
    usual = {"network_id": api.network()["id"], "ip_version": 4}
    return lambda numbers: api.call(
        "POST", "subnets", {"subnets": [{**usual, "cidr": _cidr(n)} for n in numbers]}
    )


def routes(api):
    router = api.router(None, api.network("192.168.0.0/24"))
    return lambda numbers: api.act(
        router,
        "add_extraroutes",
        router={"routes": [{"destination": _cidr(n), "nexthop": "192.168.0.9"} for n in numbers]},
    )


def named_ports(api):
    usual = {"network_id": api.network("10.0.0.0/16")["id"], "device_id": "server"}
    return lambda numbers: api.call(
        "POST", "ports", {"ports": [{**usual, "dns_name": f"n{n}"} for n in numbers]}
    )


def subports(api):
    network = api.network()
    trunk = api.create("trunks", port_id=api.port(network)["id"])
    ports = api.call("POST", "ports", {"ports": [{"network_id": network["id"]}] * 600})

    def add(numbers):
        tagged = [
            {"port_id": ports[n]["id"], "segmentation_type": "vlan", "segmentation_id": n + 1}
            for n in numbers
        ]
        api.call("PUT", f"trunks/{trunk['id']}/add_subports", {"sub_ports": tagged})

    return add


def router_interfaces(api):
    router, ids = api.router(), [api.network(_cidr(n))["subnets"][0] for n in range(120)]
    return lambda numbers: [
        api.act(router, "add_router_interface", subnet_id=ids[n]) for n in numbers
    ]


def _cidr(number):
    return f"10.{number // 256}.{number % 256}.0/24"


# The larger size, and how many one request adds.
_CASES = {
    rules: (5000, 50),
    subnets: (500, 1),
    routes: (900, 1),
    named_ports: (2000, 1),
    subports: (500, 1),
    router_interfaces: (100, 1),
}


def _costs(lab, sql, add, top, step):
    """At a tenth of the size and at the size: Deuteron's and MariaDB's CPU for a request, in ms."""
    numbers, count = itertools.count(), 0
    for size in (top // 10, top):
        while count < size:
            more = min(size - count, 500)
            add([next(numbers) for _ in range(more)])
            count += more
        programs = usage.family(lab.server), usage.family(sql.daemon)
        usage.wait_until_idle(programs[0], 120)
        before = [*map(usage.cpu_seconds, programs)]
        for _ in range(_SAMPLE):
            add([next(numbers) for _ in range(step)])
        count += step * _SAMPLE
        spent = map(operator.sub, map(usage.cpu_seconds, programs), before)
        yield [seconds * 1000 / _SAMPLE for seconds in spent]


def main(argv):
    argparse.ArgumentParser("scripts/bench growth", description=__doc__).parse_args(argv)
    targets = Targets()
    with MariaDbAsDeployed() as sql, Lab() as lab:
        lab.start_server({**_OPTIONS, "database": {"connection": sql.new_database()}})
        lab.central.northd.kill()
        for case, (top, step) in _CASES.items():
            with Project(lab) as api:
                (small, sql_small), (large, sql_large) = _costs(lab, sql, case(api), top, step)
            name = case.__name__.replace("_", " ")
            title = f"{name}, {top // 10} and {top}: {small:.1f} and {large:.1f} ms"
            targets.show(title, large / small, _MOST_GROWTH)
            targets.show(
                f"  MariaDB: {sql_small:.1f} and {sql_large:.1f} ms", sql_large / sql_small
            )
        northbound.assert_in_sync(lab)
    return int(not targets.are_met)

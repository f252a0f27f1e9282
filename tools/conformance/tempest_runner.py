"""Runs Tempest's tests, in Tempest's environment, and prints each verdict as a line of JSON.

`tempest run` imports every service's tests once for each worker, and shares the classes out in
advance. Here the networking tests are imported once, and a free worker takes the next class.
"""

import importlib
import json
import multiprocessing
import os
import re
import sys
import unittest
import warnings
from concurrent.futures import ProcessPoolExecutor, as_completed
from pathlib import Path

import testtools

PACKAGES = (
    "tempest.api.network",
    "neutron_tempest_plugin.api",
    "neutron_tempest_plugin.fwaas.api",
    "neutron_tempest_plugin.tap_as_a_service.api",
    "neutron_tempest_plugin.neutron_dynamic_routing.api",
)
# They run only on request, because their agent's host would disturb other tests.
OF_VPNS = "neutron_tempest_plugin.vpnaas.api"
# Filled before the workers fork.
CLASSES = {}


def name_of(test):
    return re.sub(r"\[.*\]$", "", test.id())


def discover(regex):
    for package in (*PACKAGES, *[OF_VPNS] * ("vpn" in regex.lower())):
        folder = Path(importlib.import_module(package).__file__).parent
        loader = unittest.TestLoader()
        suite = loader.discover(str(folder), top_level_dir=str(folder.parents[package.count(".")]))
        if loader.errors:
            sys.exit("\n".join(loader.errors))
        yield from testtools.iterate_tests(suite)


class Result(unittest.TestResult):
    def __init__(self):
        super().__init__()
        self.passed = []

    def addSuccess(self, test):
        self.passed.append((test, ""))

    def verdicts(self):
        surprises = [(test, "It was expected to fail") for test in self.unexpectedSuccesses]
        outcomes = {
            "success": self.passed,
            "skip": self.skipped + self.expectedFailures,
            "fail": self.errors + self.failures + surprises,
        }
        return {
            name_of(test): (verdict, detail)
            for verdict, tests in outcomes.items()
            for test, detail in tests
        }


def run_class(name):
    names, result = [name_of(test) for test in CLASSES[name]], Result()
    unittest.TestSuite(CLASSES[name]).run(result)
    found = result.verdicts()
    # A class that cannot be set up passes its verdict on to its tests.
    inherited = found.pop(f"setUpClass ({name})", ("fail", "It gave no result"))
    return dict.fromkeys(names, inherited) | found


def main(order):
    warnings.simplefilter("ignore")
    # Whatever the tests print must stay apart from the verdicts.
    report = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    only = set(order["only"])
    for test in discover(order["regex"]):
        if name_of(test) in only if only else re.search(order["regex"], test.id()):
            kind = type(test)
            CLASSES.setdefault(f"{kind.__module__}.{kind.__qualname__}", []).append(test)
    longest_first = sorted(CLASSES, key=lambda name: -len(CLASSES[name]))
    with ProcessPoolExecutor(order["concurrency"], multiprocessing.get_context("fork")) as workers:
        for done in as_completed([workers.submit(run_class, name) for name in longest_first]):
            for test, (verdict, detail) in done.result().items():
                print(json.dumps([test, verdict, detail]), file=report, flush=True)


if __name__ == "__main__":
    main(json.loads(Path(sys.argv.pop()).read_text()))

"""Paces the operations and the faults against each other, and gathers the verdict."""

import threading
import time
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from random import Random

from harness.auditor import Auditor
from tools.chaos import faults, verdict
from tools.chaos.caller import Violation
from tools.chaos.firewalls import TenantWithFirewall
from tools.chaos.stage import Stage
from tools.chaos.tenant import Tenant

_TENANTS = 8
_FAULTS_AT_ONCE = 2


@dataclass
class Outcome:
    faults: Counter[str] = field(default_factory=Counter)
    operations: Counter[str] = field(default_factory=Counter)
    effects: Counter[str] = field(default_factory=Counter)
    violations: list[Violation] = field(default_factory=list)
    seconds: float = 0.0


class Run:
    def __init__(self, stage: Stage, seed: int, operations: int, fault_count: int) -> None:
        self._stage = stage
        self._seed = seed
        self._operations = operations
        self._schedule = faults.schedule(fault_count, Random(seed))
        self._tenants = [
            TenantWithFirewall(stage, f"{seed}-{number}") for number in range(_TENANTS)
        ]
        self._outcome = Outcome()
        self._is_stopped = threading.Event()

    def __call__(self, tell: Callable[[str], None]) -> Outcome:
        outcome, started = self._outcome, time.monotonic()
        threads = [
            threading.Thread(target=self._work, args=[t], daemon=True) for t in self._tenants
        ]
        try:
            for thread in threads:
                thread.start()
            self._strike(tell)
            for thread in threads:
                thread.join()
            self._judge()
        finally:
            self._is_stopped.set()
            for tenant in self._tenants:
                tenant.api.close()
        outcome.seconds = time.monotonic() - started
        return outcome

    def _done(self) -> int:
        return sum(sum(list(tenant.done.values())) for tenant in self._tenants)

    def _share(self, struck: int) -> float:
        """The number of operations that comes before the next fault."""
        return self._operations * (struck + 1) / (len(self._schedule) + 1)

    def _work(self, tenant: Tenant) -> None:
        try:
            while tenant.done.total() < self._operations / _TENANTS:
                # They wait for the faults, so that none strikes an idle cloud.
                is_ahead = self._done() > self._share(sum(list(self._outcome.faults.values())) + 1)
                if self._is_stopped.wait(0.05 * is_ahead):
                    return
                if not is_ahead:
                    tenant.step()
        except Exception as error:
            is_violation = isinstance(error, Violation)
            self._outcome.violations.append(
                error if is_violation else Violation("tool", repr(error))
            )
            self._is_stopped.set()

    def _strike(self, tell: Callable[[str], None]) -> None:
        """On the main thread, since a program dies with the thread that started it."""
        waiting, struck = list(self._schedule), self._outcome.faults
        active: dict[str, tuple[float, faults.Course]] = {}
        while active or (waiting and not self._is_stopped.is_set()):
            has_room = waiting and len(active) < _FAULTS_AT_ONCE and waiting[0].target not in active
            if has_room and self._done() >= self._share(struck.total()):
                fault = waiting.pop(0)
                struck[fault.name] += 1
                tell(f"{self._done():>6} operations; fault {struck.total()}: {fault.name}")
                rng = Random(f"{self._seed} fault {struck.total()}")
                active[fault.target] = 0.0, fault.course(self._stage, rng)
            for target, (due, course) in list(active.items()):
                if due <= time.monotonic():
                    del active[target]
                    if (seconds := next(course, None)) is not None:
                        active[target] = time.monotonic() + seconds, course
            self._restart_northd(tell)
            time.sleep(0.02)

    def _restart_northd(self, tell: Callable[[str], None]) -> None:
        """No fault ends it. If it crashes by itself, a cloud's service manager would start it."""
        northd = self._stage.lab.central.northd
        if (status := northd.process.poll()) is not None:
            tell(f"ovn-northd has ended with {status}: {northd.log.read_text()[-600:]}")
            self._outcome.effects["crashes of ovn-northd"] += 1
            northd.start()

    def _judge(self) -> None:
        stage, outcome = self._stage, self._outcome
        # After a violation, a ledger may lack the operation that was under way.
        for tenant in () if outcome.violations else self._tenants:
            outcome.violations += verdict.in_the_api(tenant)
        outcome.violations += verdict.in_nb(stage, self._tenants)
        auditor = Auditor(stage.nb_log.transactions())
        outcome.violations += verdict.in_history(stage, auditor)
        for tenant in self._tenants:
            outcome.violations += tenant.check_firewall(auditor)
            outcome.operations += tenant.done
            outcome.effects += tenant.api.outcomes
        log = stage.lab.server.log.read_text()
        outcome.effects.update(
            {
                "NB states audited": auditor.states,
                "NB commit replies lost": sum(relay.replies_lost for relay in stage.nb_relays),
                "SQL commit replies lost": stage.sql_relay.replies_lost,
                "requests that Nova refused": stage.lab.nova.requests_refused,
                "keys repaired as drift": log.count(" Repaired "),
            }
        )
        if crashes := log.count("Traceback (most recent call last)"):
            outcome.violations.append(Violation("crash", f"the log has {crashes} traceback(s)"))

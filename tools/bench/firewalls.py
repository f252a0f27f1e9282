"""Times a large firewall policy on its way to SB, and counts the ACLs of one more rule."""

import argparse
import statistics

from deuteron.lab.cloud import Lab
from harness import firewalls, northbound
from harness.project import Project
from tools.bench.timing import Targets, milliseconds

_RULES = 1000
_OPTIONS = {"quotas": {"quota_firewall_rule": -1}, "deuteron": {"ovn_wait": 60}}


def _acls(lab):
    return {row["_uuid"]: row for row in northbound.rows(lab, "ACL")}


def main(argv):
    argparse.ArgumentParser("scripts/bench firewalls", description=__doc__).parse_args(argv)
    targets = Targets()
    with Lab() as lab:
        lab.start_server(_OPTIONS)
        with Project(lab) as api:
            router = api.router(None, api.network("10.0.0.0/24"))
            group = api.create(firewalls.GROUPS, ports=firewalls.interfaces(api, router))
            path = f"{firewalls.GROUPS}/{group['id']}"
            policy = firewalls.policy(api, *(firewalls.tcp("allow", n + 1) for n in range(_RULES)))
            written, compiled = [], []
            for policy_id in (None, policy["id"]) * 5:
                spent = milliseconds(api.update, path, ingress_firewall_policy_id=policy_id)
                in_northd = milliseconds(lab.central.nbctl, "--wait=sb", "sync")
                written += [spent] if policy_id else []
                compiled += [spent + in_northd] if policy_id else []
            targets.show(f"{_RULES:,} rules are in NB, median, ms", statistics.median(written))
            targets.show("They are in SB, median, ms", statistics.median(compiled), 1000)
            before, place = _acls(lab), {"insert_after": policy["firewall_rules"][_RULES // 2]}
            rule = firewalls.tcp("deny", 9999)
            targets.show(
                "One more in their middle, ms",
                milliseconds(firewalls.insert, api, policy["id"], rule, **place),
            )
            targets.show(
                "ACLs that it has written",
                sum(row != before.get(id_) for id_, row in _acls(lab).items()),
                1,
            )
    return int(not targets.are_met)

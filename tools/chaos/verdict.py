"""What must hold once the faults have ended."""

import contextlib
from collections.abc import Iterator, Sequence

from deuteron.lab.processes import LabError, wait_for
from harness import firewalls
from harness import northbound as nb
from harness.auditor import Auditor
from tools.chaos import service_facts
from tools.chaos import tenant as t
from tools.chaos.caller import PATIENCE, Violation
from tools.chaos.services import TenantWithServices
from tools.chaos.stage import Stage

_RULE_ID = "neutron:security_group_rule_id"


def in_the_api(tenant: TenantWithServices) -> Iterator[Violation]:
    """Each resource is as it was acknowledged, and none has come back."""
    for collection, wanted in tenant.ledger.items():
        # Those that the server has made by itself have no label.
        listed = {r["id"]: r for r in tenant.api.list(collection) if _is_labelled(r["description"])}
        for id_ in listed.keys() ^ wanted.keys():
            fate = "is gone" if id_ in wanted else "should be gone"
            yield Violation("lost write", f"{collection}/{id_} {fate}")
        for id_ in listed.keys() & wanted.keys():
            try:
                t.compare(collection, wanted[id_], listed[id_])
                if collection == t.PORTS:
                    tenant.settle(id_)
            except Violation as violation:
                yield violation
                return
    try:
        tenant.check_parts()
    except Violation as violation:
        yield violation


def in_nb(stage: Stage, tenants: Sequence[t.Tenant]) -> list[Violation]:
    """First by facts that are worked out here from the API, then by the product's own plan."""
    complaints: list[str] = []

    def agrees() -> bool:
        wanted, found = _facts_in_the_api(stage, tenants), _facts_in_nb(stage)
        complaints[:] = [f"NB lacks {fact}" for fact in wanted - found]
        complaints.extend(f"NB should not have {fact}" for fact in found - wanted)
        if not complaints:
            try:
                complaints.extend(f"a sync would act: {step}" for step in nb.sync_plan(stage.lab))
            except TimeoutError:
                complaints.append("keys stay pending")
        return not complaints

    with contextlib.suppress(LabError):
        wait_for("NB to settle", agrees, PATIENCE / 2)
    return [Violation("row astray", complaint) for complaint in complaints]


def in_history(stage: Stage, auditor: Auditor) -> Iterator[Violation]:
    for port_id, state in auditor.exposed.items():
        yield Violation("open port", f"{port_id} is outside default-deny in state {state}")
    if auditor.denied() != {fact[1] for fact in _facts_in_nb(stage) if fact[0] == "denied"}:
        yield Violation("open port", "the audited history does not end in NB's present state")


def _is_labelled(description: str | None) -> bool:
    return (description or "")[1:].isdecimal()


def _facts_in_the_api(stage: Stage, tenants: Sequence[t.Tenant]) -> set[tuple[object, ...]]:
    facts: set[tuple[object, ...]] = set()
    for api in (tenant.api for tenant in tenants):
        facts |= set(service_facts.in_the_api(api, stage.public))
        facts |= {("switch", f"neutron-{network['id']}") for network in api.list(t.NETWORKS)}
        facts |= {("options", subnet["id"]) for subnet in api.list(t.SUBNETS)}
        facts |= {("group", _group(group["id"])) for group in api.list(t.GROUPS)}
        facts |= {("rule", r["id"], _group(r["security_group_id"])) for r in api.list(t.RULES)}
        facts |= {
            ("behind", id_, g["id"]) for g in api.list(firewalls.GROUPS) for id_ in g["ports"]
        }
        for port in (port for port in api.list(t.PORTS) if port["network_id"] != stage.public):
            id_ = port["id"]
            # A subport shows its parent's host, and OVN finds it through the parent.
            host = "" if port["device_owner"] == "trunk:subport" else port[t.HOST]
            facts.add(("port", id_, port["name"], port["admin_state_up"], host))
            facts.add(("on", id_, f"neutron-{port['network_id']}"))
            facts |= {("in", id_, _group(group_id)) for group_id in port["security_groups"]}
            facts |= {("denied", id_)} if port["port_security_enabled"] else set()
    return facts


def _facts_in_nb(stage: Stage) -> set[tuple[object, ...]]:
    rows = nb.dump(stage.lab.ovn, stage.lab.central.nb.remote)
    services = list(service_facts.in_nb(rows))
    # The external network is the stage's own. Its routers' ports are among the services' facts.
    (public,) = (row for row in rows["Logical_Switch"] if row["name"] == f"neutron-{stage.public}")
    rows["Logical_Switch"].remove(public)
    outside = nb.as_list(public["ports"])
    rows["Logical_Switch_Port"] = [
        r for r in rows["Logical_Switch_Port"] if r["_uuid"] not in outside
    ]
    names = {row["_uuid"]: row["name"] for row in rows["Logical_Switch_Port"]}
    rules = {row["_uuid"]: row["external_ids"].get(_RULE_ID) for row in rows["ACL"]}
    facts: list[tuple[object, ...]] = [
        ("options", row["external_ids"].get("subnet_id")) for row in rows["DHCP_Options"]
    ]
    for row in rows["Logical_Switch_Port"]:
        name, host = (
            row["external_ids"]["neutron:port_name"],
            row["options"].get("requested-chassis"),
        )
        facts.append(("port", row["name"], name, row["enabled"], host or ""))
    for row in rows["Logical_Switch"]:
        facts.append(("switch", row["name"]))
        facts += (("on", names[uuid], row["name"]) for uuid in nb.as_list(row["ports"]))
    for row in rows["Port_Group"]:
        members = [names[uuid] for uuid in nb.as_list(row["ports"])]
        if row["name"] == "neutron_pg_drop":
            facts += (("denied", name) for name in members)
        elif group_id := row["external_ids"].get("neutron:firewall_group_id"):
            facts += (("behind", name, group_id) for name in members)
        elif row["name"].startswith("pg_"):
            facts.append(("group", row["name"]))
            facts += (("in", name, row["name"]) for name in members)
            facts += (("rule", rules[uuid], row["name"]) for uuid in nb.as_list(row["acls"]))
    facts += services
    return {*facts, *(("twice", fact) for fact in facts if facts.count(fact) > 1)}


def _group(id_: str) -> str:
    return "pg_" + id_.replace("-", "_")

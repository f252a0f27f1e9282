"""Turns a host's counts into the `l3.meter` notifications of Neutron's metering agent."""

from collections import Counter
from collections.abc import Iterator, Sequence
from ipaddress import ip_network

from deuteron.agent_protocol.monitor import Batch, Subject
from deuteron.core.resources import notifications
from deuteron.core.resources.context import Context
from deuteron.features.ids import RouterId
from deuteron.features.metering.load import rules_of
from deuteron.features.metering.tables import LabelId, Rule
from deuteron.features.routers.tables import Router
from deuteron.features.traffic.options import METERING_PLUGIN

# The switch counts frames, and Neutron's agent IP packets.
_ETHERNET_HEADER = 14


def post(ctx: Context, host: str, batch: Batch) -> None:
    if not (ctx.has(METERING_PLUGIN) and notifications.are_wanted(ctx)):
        return
    rules = rules_of(ctx.tx, {RouterId(each.id) for each, _ in batch.counts if each.inner})
    projects = {router.id: router.project_id for router in ctx.tx.select(Router.id, rules)}
    packets, bytes_ = Counter[tuple[LabelId, str]](), Counter[tuple[LabelId, str]]()
    for subject, counts in batch.counts:
        router_id = RouterId(subject.id)
        for label_id, direction in _matches(rules.get(router_id, []), subject):
            more = getattr(counts, f"{direction}_packets")
            key = label_id, projects[router_id]
            packets[key] += more
            bytes_[key] += getattr(counts, f"{direction}_bytes") - more * _ETHERNET_HEADER
    for key in +packets:
        label_id, project_id = key
        payload = {
            "label_id": label_id,
            **dict.fromkeys(("project_id", "tenant_id"), project_id),
            "pkts": packets[key],
            "bytes": bytes_[key],
            "time": round(batch.until - batch.since),
            "first_update": int(batch.since),
            "last_update": int(batch.until),
            "host": host,
        }
        notifications.post(ctx, label_id, "l3.meter", payload)


def _matches(rules: Sequence[Rule], subject: Subject) -> set[tuple[LabelId, str]]:
    """The labels that count this traffic, and in which direction."""

    def matching(*, excluded: bool) -> Iterator[tuple[LabelId, str]]:
        for rule in (rule for rule in rules if rule.excluded == excluded):
            if all(map(_contains, rule.prefixes(), (subject.inner, subject.remote))):
                yield rule.metering_label_id, rule.direction

    return {*matching(excluded=False)} - {*matching(excluded=True)}


def _contains(outer: str, inner: str) -> bool:
    wide, narrow = ip_network(outer), ip_network(inner)
    return wide.prefixlen <= narrow.prefixlen and narrow.network_address in wide

"""Makes Placement, and Nova's aggregates, agree with one provider. Safe to repeat at any point."""

from urllib.parse import quote

from deuteron.core.json import Json
from deuteron.integrations.placement.client import Client, Refused
from deuteron.integrations.placement.wanted import SEGMENTS, Provider

# What Placement fills in.
_PLAIN = {"reserved": 0, "min_unit": 1, "max_unit": 2**31 - 1, "step_size": 1}
_PLAIN_INVENTORY: Json = {**_PLAIN, "allocation_ratio": 1.0}
_OUR_TRAITS = ("CUSTOM_PHYSNET_", "CUSTOM_VNIC_TYPE_", "CUSTOM_NETWORK_TUNNEL_PROVIDER")


class Writer:
    def __init__(self, placement: Client, nova: Client | None) -> None:
        self._placement = placement
        self._nova = nova

    def put(self, provider: Provider) -> None:
        path = f"/resource_providers/{provider.id}"
        if self._placement.call("GET", path, unless=[404]) is None:
            new = {"uuid": provider.id, "name": provider.name}
            parent = {"parent_provider_uuid": self._parent_of(provider)}
            try:
                self._placement.call("POST", "/resource_providers", new | parent)
            except Refused:
                # While the ring changes, two workers may both report it.
                if self._placement.call("GET", path, unless=[404]) is None:
                    raise
        if provider.source != SEGMENTS:
            self._placement.swap(f"{path}/traits", lambda now: self._with_traits(now, provider))
        elif self._nova:
            aggregate = _put_aggregate(self._nova, provider)
            self._placement.swap(f"{path}/aggregates", lambda now: _with_aggregate(now, aggregate))
        self._placement.swap(f"{path}/inventories", lambda now: _with_inventories(now, provider))

    def remove(self, provider_id: str, name: str, source: str) -> None:
        if source == SEGMENTS and self._nova and (aggregate := _aggregate(self._nova, name)):
            for host in aggregate["hosts"]:
                _act(self._nova, aggregate, "remove_host", host)
            self._nova.call("DELETE", f"/os-aggregates/{aggregate['id']}", unless=[404])
        self._placement.call("DELETE", f"/resource_providers/{provider_id}", unless=[404])

    def _parent_of(self, provider: Provider) -> str | None:
        if provider.hypervisor is None:
            return provider.parent_id
        path = f"/resource_providers?name={quote(provider.hypervisor, safe='')}"
        for found in self._placement.call("GET", path)["resource_providers"]:
            return str(found["uuid"])
        raise Refused(f"Nova has not reported a hypervisor {provider.hypervisor}")

    def _with_traits(self, now: Json, provider: Provider) -> Json | None:
        """Those that an operator has added stay."""
        present = set(now["traits"])
        wanted = provider.traits | {name for name in present if not name.startswith(_OUR_TRAITS)}
        for name in sorted(wanted - present):
            self._placement.call("PUT", f"/traits/{name}")
        return None if wanted == present else {**now, "traits": sorted(wanted)}


def _with_inventories(now: Json, provider: Provider) -> Json | None:
    wanted = {name: {**_PLAIN_INVENTORY, **each} for name, each in provider.inventories.items()}
    return None if wanted == now["inventories"] else {**now, "inventories": wanted}


def _with_aggregate(now: Json, aggregate: str) -> Json | None:
    """Nova reads a segment's aggregates as the hosts that reach it, so it has only the one."""
    return None if now["aggregates"] == [aggregate] else {**now, "aggregates": [aggregate]}


def _aggregate(nova: Client, name: str) -> Json | None:
    listed = nova.call("GET", "/os-aggregates")["aggregates"]
    return next((each for each in listed if each["name"] == name), None)


def _put_aggregate(nova: Client, segment: Provider) -> str:
    aggregate = _aggregate(nova, segment.name)
    if aggregate is None:
        created = nova.call("POST", "/os-aggregates", {"aggregate": {"name": segment.name}})
        aggregate = created["aggregate"]
    members = set(aggregate.get("hosts") or ())
    for host in sorted(segment.hosts - members):
        _act(nova, aggregate, "add_host", host)
    for host in sorted(segment.other_hosts & members):
        _act(nova, aggregate, "remove_host", host)
    return str(aggregate["uuid"])


def _act(nova: Client, aggregate: Json, action: str, host: str) -> None:
    """Nova does not know a host that only carries gateways."""
    path = f"/os-aggregates/{aggregate['id']}/action"
    nova.call("POST", path, {action: {"host": host}}, unless=[404])

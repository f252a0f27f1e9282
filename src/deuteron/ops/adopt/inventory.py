"""A whole cloud as its API shows it to an admin: by collection, and then by id."""

from collections.abc import Iterator
from typing import Any

import sqlalchemy as sa

from deuteron.resources import catalog, quotas
from deuteron.resources.floating.declaration import PORT_FORWARDINGS
from deuteron.resources.machinery import reading
from deuteron.resources.machinery.context import Context, Json
from deuteron.store import tables as t

# A collection that the API lacks is left out.
Inventory = dict[str, dict[str, Json]]

# QoS rules come inside their policies.
CARRIED = {
    resource.collection: resource
    for resource in catalog.RESOURCES
    if resource.create and (resource.parent is None or resource is PORT_FORWARDINGS)
}
# By project, and by port.
QUOTAS, BINDINGS = "quotas", "bindings"
BINDING_FIELDS = ("host", "vnic_type", "profile", "vif_type", "vif_details")

# They repeat what other items say, or mean nothing outside of Neutron's database.
_REDUNDANT = {
    *("security_group_rules", "available", "used", "tenant_id", "standard_attr_id"),
    *("port_details", "trunk_details"),
}
_ORDERED = ("dns_nameservers", "segments")
_NOTHING: tuple[object, ...] = (None, "", [], {})


def trimmed(item: Json) -> Json:
    owner = {"project_id": item["tenant_id"]} if "tenant_id" in item else {}
    return owner | {name: value for name, value in item.items() if name not in _REDUNDANT}


def essence(name: str, value: Any) -> Any:
    """Equal for two values of a field exactly when they mean the same."""
    if isinstance(value, dict):
        value = {k: e for k in sorted(value) if (e := essence(k, value[k])) is not None}
    elif isinstance(value, list | tuple):
        value = [essence("", item) for item in value]
        value = value if name in _ORDERED else sorted(value, key=repr)
    return None if value in _NOTHING else value


def differing(before: Json, after: Json) -> list[str]:
    return [
        name
        for name in sorted(before.keys() | after.keys())
        if before.get(name) != after.get(name)
        and essence(name, before.get(name)) != essence(name, after.get(name))
    ]


def label(item: Json) -> str:
    """What people know it by, besides its id."""
    return str(item.get("name") or item.get("floating_ip_address") or item.get("cidr") or "")


def of_database(ctx: Context) -> Iterator[tuple[str, dict[str, Json]]]:
    for resource in catalog.resources(ctx.settings.features):
        if resource.collection in CARRIED:
            query = reading.Query(fields=frozenset(resource.fields) - _REDUNDANT)
            items = reading.search(ctx, resource, query)
            if resource.parent:
                for row in ctx.tx.all(sa.select(t.port_forwardings)):
                    items[row.id]["floatingip_id"] = row.floatingip_id
            yield resource.collection, items
    yield QUOTAS, {each["project_id"]: trimmed(each) for each in quotas.customised(ctx)}
    bindings: dict[str, Json] = {}
    for row in ctx.tx.all(sa.select(t.inactive_bindings)):
        shown = {name: getattr(row, name) for name in BINDING_FIELDS}
        bindings.setdefault(row.port_id, {"inactive": []})["inactive"].append(shown)
    yield BINDINGS, bindings

"""A whole cloud as its API shows it to an admin: by collection, and then by id."""

from collections.abc import Iterator
from typing import Any

from deuteron.core.json import Json
from deuteron.core.resources import catalog, quotas, reading
from deuteron.core.resources.context import Context
from deuteron.features.ports.adopt import BINDINGS
from deuteron.features.ports.tables import InactiveBinding
from deuteron.registry import REGISTRY

CARRIED = {
    collection: resource
    for collection, resource in catalog.resources(REGISTRY).items()
    if resource.create and not resource.is_shown_in_parent
}
# By project.
QUOTAS = "quotas"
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


def canonical(name: str, value: Any) -> Any:
    """Equal for two values of a field exactly when they mean the same."""
    if isinstance(value, dict):
        value = {k: e for k in sorted(value) if (e := canonical(k, value[k])) is not None}
    elif isinstance(value, list | tuple):
        value = [canonical("", item) for item in value]
        value = value if name in _ORDERED else sorted(value, key=repr)
    return None if value in _NOTHING else value


def differing(before: Json, after: Json) -> list[str]:
    return [
        name
        for name in sorted(before.keys() | after.keys())
        if before.get(name) != after.get(name)
        and canonical(name, before.get(name)) != canonical(name, after.get(name))
    ]


def label(item: Json) -> str:
    """What people know it by, besides its id."""
    return str(item.get("name") or item.get("floating_ip_address") or item.get("cidr") or "")


def of_database(ctx: Context) -> Iterator[tuple[str, dict[str, Json]]]:
    for resource in catalog.served_resources(REGISTRY, ctx.settings.plugins):
        if resource.collection in CARRIED:
            query = reading.Query(fields=frozenset(resource.fields) - _REDUNDANT)
            items = reading.search(ctx, resource, query)
            if resource.parent:
                name = f"{resource.parent.kind.name}_id"
                for row in ctx.tx.rows(resource.kind.row_type):
                    items[row.id][name] = getattr(row, name)
            yield resource.collection, items
    yield QUOTAS, {each["project_id"]: trimmed(each) for each in quotas.customised(ctx)}
    bindings: dict[str, Json] = {}
    for inactive in ctx.tx.rows(InactiveBinding):
        shown = {name: getattr(inactive, name) for name in BINDING_FIELDS}
        bindings.setdefault(inactive.port_id, {"inactive": []})["inactive"].append(shown)
    yield BINDINGS, bindings

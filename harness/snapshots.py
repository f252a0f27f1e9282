"""All that an admin can read of a cloud, and all of its rows, in forms that can be compared."""

import json

from harness import northbound

_PATHS = (
    *("networks", "subnets", "ports", "routers", "floatingips", "trunks", "segments"),
    *("security-groups", "security-group-rules", "default-security-group-rules", "address-groups"),
    *("subnetpools", "address-scopes", "rbac-policies", "network_segment_ranges", "qos/policies"),
    *("log/logs", "flavors", "service_profiles", "security-groups-default-statefulness"),
    *("network-ip-availabilities", "quotas"),
)
_ORDERED = ("dns_nameservers", "segments")


def answers(api):
    """By path. It shares no code with `adopt`, whose witness it is."""
    found = {}

    def note(path):
        reply = api.request("GET", path)
        assert reply.status in (200, 404), (path, reply)
        items = next(iter(reply.body.values())) if reply.status == 200 else []
        for item in items if isinstance(items, list) else [items]:
            names = map(item.get, ("id", "network_id", "host", "project_id"))
            found[f"{path} {next(filter(None, names), '')}"] = _in_order(item)
        return items

    listed = {path: note(path) for path in _PATHS}
    for floating_ip in listed["floatingips"]:
        note(f"floatingips/{floating_ip['id']}/port_forwardings")
    for port in listed["ports"]:
        if port["device_owner"].startswith("compute:"):
            note(f"ports/{port['id']}/bindings")
    for project_id in {network["project_id"] for network in listed["networks"]}:
        note(f"quotas/{project_id}/details")
    for router in listed["routers"]:
        agents = api.get(f"routers/{router['id']}/l3-agents")
        priorities = {agent["id"]: agent["ha_chassis_priority"] for agent in agents}
        found[f"routers/{router['id']}/l3-agents"] = priorities
    return found


def _in_order(value, name=""):
    if isinstance(value, dict):
        return {key: _in_order(item, key) for key, item in value.items()}
    if not isinstance(value, list):
        return value
    items = list(map(_in_order, value))
    return items if name in _ORDERED else sorted(items, key=lambda i: json.dumps(i, sort_keys=True))


def rows(lab):
    """By table and UUID."""
    tables = northbound.contents(lab)
    return {f"{table} {row['_uuid']}": row for table in tables for row in tables[table]}


def differences(before, after):
    """A line for each field that differs, and for each item that has come or gone."""
    lines = [f"{name} is gone" for name in before.keys() - after.keys()]
    lines += [f"{name} is new" for name in after.keys() - before.keys()]
    for name in before.keys() & after.keys():
        old, new = before[name], after[name]
        lines += [
            f"{name} {field}: {old.get(field, 'nothing')!r}, then {new.get(field, 'nothing')!r}"
            for field in old.keys() | new.keys()
            if old.get(field, ...) != new.get(field, ...)
        ]
    return sorted(lines)

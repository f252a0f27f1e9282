"""Where Deuteron differs from Neutron on purpose. docs/compatibility.md gives the reasons."""

import copy


def comparable(entries):
    """The entries with each NB delta made whole again, and the known differences taken out."""
    rows = {}
    for entry in copy.deepcopy(entries):
        if entry["ask"].startswith("NB "):
            rows = {name: row for name, row in {**rows, **entry["answer"]}.items() if row}
            entry["answer"] = {name: _row(name, copy.deepcopy(row)) for name, row in rows.items()}
        else:
            _reply(entry["ask"], entry["answer"])
        yield entry


def _row(name, row):
    ids = row.get("external_ids", {})
    if name.startswith("Logical_Switch "):
        # Neutron does not write the switch when a subnet raises the network's revision.
        del ids["neutron:revision_number"]
        if ids["neutron:network_name"] == "once external":
            row["other_config"].pop("broadcast-arps-to-all-routers", None)
    if name.startswith("Logical_Switch_Port ovnmeta-"):
        # When the network's MTU changes, Neutron leaves the metadata port's as it was.
        del ids["neutron:mtu"]
    return row


def _reply(ask, value):
    if isinstance(value, list):
        for item in value:
            _reply(ask, item)
    elif isinstance(value, dict):
        for rule in value.get("security_group_rules", ()) if "stateful" in value else ():
            # Inside a group, Neutron shows an internal id, and mostly null for the flag.
            rule.pop("standard_attr_id", None)
            del rule["belongs_to_default_sg"]
        if ask.startswith("PUT networks") and "provider:segmentation_id" in ask:
            value.pop("revision_number", None)
        for item in value.values():
            _reply(ask, item)

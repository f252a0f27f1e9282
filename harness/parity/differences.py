"""Where Deuteron differs from Neutron on purpose. docs/compatibility.md gives the reasons."""

import copy
import re

# It answers these with a 500.
_NEUTRON_FAILS = (
    '"ip_version": 4, "cidr": "10.1.1.0/28"',
    '"ip_version": 4, "cidr": "10.9.0.0/28"',
    '"object_type": "security_group", "object_id": "<network',
    '"network_type": "flat", "physical_network": "rack-b"}',
)
_BUILT_IN_STEPS = (
    "Address_Set",
    "Logical_Router",
    "Logical_Switch_Port router",
    "NAT",
    "Load_Balancer",
)


def comparable(entries, scenario):
    """The entries with each NB delta made whole again, and the known differences taken out."""
    rows = {}
    for entry in copy.deepcopy(entries):
        if entry["ask"].startswith("NB "):
            rows = {name: row for name, row in {**rows, **entry["answer"]}.items() if row}
            entry["answer"] = {name: _row(name, copy.deepcopy(row)) for name, row in rows.items()}
            if scenario in ("port_kinds", "services", "bare_metal"):
                _later_rows(entry["ask"], entry["answer"])
            if scenario == "firewalls":
                _firewall_rows(entry["answer"])
            if scenario == "ovn_bgp":
                _leaked_rows(entry["answer"])
        elif any(part in entry["ask"] for part in _NEUTRON_FAILS):
            entry["answer"] = entry["answer"]["status"] >= 400
        else:
            if scenario == "bare_metal" and entry["ask"].startswith("GET"):
                # Neutron also waits for a chassis to claim the port. We wait only for the switch.
                del entry["answer"]["body"]["port"]["status"]
            if "vpn-agents?fields=host" in entry["ask"]:
                # Neutron ignores `fields` here.
                entry["answer"] = [agent["host"] for agent in entry["answer"]["body"]["agents"]]
                yield entry
                continue
            if scenario == "evpn" and entry["answer"]["status"] == 409:
                _unwrap(entry["answer"]["body"]["NeutronError"])
            if "fwaas/" in entry["ask"]:
                _firewall_reply(entry["ask"], entry["answer"]["body"])
            if scenario != "core":
                _routing_reply(entry["ask"], entry["answer"])
            _reply(entry["ask"], entry["answer"])
        yield entry


def _row(name, row):
    ids = row.get("external_ids", {})
    if name.startswith("Logical_Switch neutron-"):
        # Neutron does not write the switch when a subnet raises the network's revision.
        ids.pop("neutron:revision_number", None)
        if ids["neutron:network_name"] == "once external":
            row["other_config"].pop("broadcast-arps-to-all-routers", None)
    if name.startswith("Logical_Switch_Port ovnmeta-"):
        # When the network's MTU changes, Neutron leaves the metadata port's as it was.
        del ids["neutron:mtu"]
    if name.startswith("Logical_Switch_Port network:vpn"):
        # We bind these ports in a revision of their own.
        del ids["neutron:revision_number"]
    if name.startswith("Logical_Router_Port evpn-"):
        # Ours has a link-local address, without which OVN 26.03.1 drops the routes that it learns.
        assert row.pop("networks", None) in (None, ["169.254.0.2/32"])
    if name.startswith("DNS "):
        # Neutron writes the same, but OVN 23.03, on which it was recorded, has no such column.
        assert row.pop("options", None) in (None, {"ovn-owned": "false"})
    if name.startswith("HA_Chassis_Group"):
        # Neutron counts the priorities down to 1 here. Only their order means anything.
        row["ha_chassis"] = sorted(row["ha_chassis"], key=row["ha_chassis"].get)
    if name == "Logical_Router_Port 203.0.113.5/24" and row["options"]["gateway_mtu"] != "1500":
        # It keeps the former MTU when an inner network's changes.
        assert row["options"].pop("gateway_mtu") in ("1400", "1442")
    if name.startswith(_BUILT_IN_STEPS):
        # Neutron builds these in several steps, and writes only some of their revisions.
        ids.pop("neutron:revision_number", None)
    return row


def _unwrap(error):
    """Neutron wraps the cause in the story of the callback that has met it."""
    if wrapped := re.match(r"HTTP 409 (\w+): (.*)", error["message"]):
        error["type"], error["message"] = wrapped.groups()
    elif wrapped := re.search('failed with "(.*)"', error["message"]):
        error["message"] = wrapped[1]


def _leaked_rows(rows):
    """Here a leaked network is advertised by its gateway's host, the only one that lets it in."""
    for name, row in list(rows.items()):
        if name.startswith("HA_Chassis_Group bgp-leak-hcg-"):
            del rows[name]
        elif name.startswith("Logical_Router_Port bgp-lrp-bgp-lr-main-to-neutron-"):
            _drop(row, "ha_chassis_group", "options")
        elif name.startswith("DHCP_Options"):
            # Neutron ends a leak with the interface, and does not write the subnet's revision.
            _drop(row["external_ids"], "neutron:revision_number")
        elif name == "HA_Chassis_Group neutron-<network 2>":
            # It keeps a network's group when the router has left.
            del rows[name]


def _firewall_rows(rows):
    """Our priorities have gaps between them. Only their order means anything."""
    acls = {
        name: row for name, row in rows.items() if "<firewall_rule" in str(row.get("external_ids"))
    }
    ranked = sorted(acls, key=lambda name: (name.partition("&&")[0], acls[name]["priority"]))
    for rank, name in enumerate(ranked):
        acls[name]["priority"] = rank


def _firewall_reply(ask, body):
    if "NeutronError" in (body or ()):
        # Ours name the protocols that are meant.
        error = body["NeutronError"]
        error["message"] = error["message"].partition(". Only ")[0].replace("SCTP", "ICMP")
    elif body:
        # A change to a policy's rules takes a revision here.
        _drop(body, "revision_number")
        if not ask.startswith("GET fwaas/firewall_rules/"):
            # Only that reply of the original names a rule's policies.
            for rule in [
                body.get("firewall_rule", {}),
                *(body.get("firewall_rules", ()) if len(body) == 1 else ()),
            ]:
                _drop(rule, "firewall_policy_id")


def _later_rows(ask, rows):
    for name, row in list(rows.items()):
        ids = row.get("external_ids", {})
        # Neutron writes only some of their revisions, and the owner's host after any event.
        _drop(
            ids,
            "neutron:revision_number",
            *(key for key in ("neutron:parent_hostname",) if not ids.get(key)),
        )
        if name == "Logical_Switch neutron-<network 29>":
            # It does not write the switch when a segment comes, nor the port when a subnet goes.
            _drop(ids, "neutron:provnet-physical-network", "neutron:provnet-network-type")
            _drop(row["other_config"], "fdb_age_threshold")
        if name == "Logical_Switch_Port ovnmeta-<network 29>" and "routed" not in ask:
            del rows[name]
        if "HA_Chassis_Group neutron-extport-<port 28>" in rows:
            # Its earlier external ports move to their own hosts only with their next update.
            if name.startswith("HA_Chassis_Group") and ids["neutron:network_id"] == "<network 0>":
                del rows[name]
            if ids.get("neutron:network_name") == "neutron-<network 0>":
                _drop(row, "ha_chassis_group")


def _drop(value, *names):
    for name in names:
        value.pop(name, None)


def _reply(ask, value):
    if isinstance(value, list):
        for item in value:
            _reply(ask, item)
    elif isinstance(value, dict):
        for rule in value.get("security_group_rules", ()) if "stateful" in value else ():
            # Inside a group, Neutron shows an internal id, and mostly null for the flag.
            rule.pop("standard_attr_id", None)
            del rule["belongs_to_default_sg"]
        if ask.startswith("POST networks") and value.get("router:external") is False:
            # Only this one reply has it for an internal network.
            value.pop("is_default", None)
        if "addresses" in value:
            # An address group: Neutron counts a revision for each address.
            _drop(value, "revision_number", "standard_attr_id", "shared")
        if value.get("service_types"):
            del value["revision_number"]
        if ask.startswith("PUT subnetpools"):
            value.pop("address_scope_id", None)
        if value.get("default") is True:
            # A range from the files, which Neutron shows without some fields.
            _drop(value, "description", "name", "project_id", "updated_at")
        if value.get("type") == "RbacPolicyInUse":
            value["message"] = value["message"].partition("Details")[0]
        if ask.startswith("PUT subnetpools") and "name" in value:
            # In this one reply they are numbers.
            value.update({name: str(value[name]) for name in value if name.endswith("prefixlen")})
        if ask.startswith("PUT networks") and "provider:segmentation_id" in ask:
            value.pop("revision_number", None)
        for item in value.values():
            _reply(ask, item)


def _routing_reply(ask, answer):
    body = answer["body"]
    if "_subports" in ask and "status" in body:
        # It shows the trunk as it is for a moment.
        _drop(body, "status", "revision_number")
    if '"name": "moving"' in ask:
        _drop(body["port"]["binding:vif_details"], "bound_drivers")
    if ask.startswith("DELETE segments") and body:
        body["NeutronError"]["message"] = body["NeutronError"]["message"].splitlines()[-1]
    content = next(iter(body.values())) if isinstance(body, dict) else None
    for item in content if isinstance(content, list) else [content]:
        if not isinstance(item, dict):
            continue
        # Neutron takes several revisions for one request, and leaks some columns in some replies.
        _drop(
            item,
            "revision_number",
            "distributed",
            "gw_port_id",
            "ha_vr_id",
        )
        if "floating_ip_address" in item:
            _drop(item, "dns_name", "dns_domain")
        for forwarding in (item, *item.get("port_forwardings", ())):
            _drop(
                forwarding,
                *(n for n in ("internal_port", "external_port") if not forwarding.get(n)),
            )
        if ask.startswith("GET agents?"):
            # Neutron never shows the description that it has stored.
            _drop(item, "description", "start_flag")
        if "dry-run" in ask:
            _drop(item, "tenant_id")
        if ask.startswith("GET"):
            continue
        # The reply to a write shows these as they were before it.
        _drop(item, "availability_zones", *(["status"] if "floating_ip_address" in item else []))
        if "remove_external_gateways" in ask:
            del item["external_gateway_info"]
        if ask.startswith("PUT agents") and "description" in item:
            body["agent"] = item["description"]

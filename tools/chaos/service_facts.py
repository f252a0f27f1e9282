"""What NB must say of routers, floating IPs, forwardings, trunks and QoS, and what it says."""

from collections.abc import Iterator, Mapping, Sequence

from deuteron.lab.client import Json
from harness.northbound import as_list
from tools.chaos import services as s
from tools.chaos.caller import Caller
from tools.chaos.tenant import NETWORKS, PORTS

Fact = tuple[object, ...]


def in_the_api(api: Caller, public: str) -> Iterator[Fact]:
    rates = {p["id"]: rule["max_kbps"] for p in api.list(s.POLICIES) for rule in p["rules"]}
    inherited = {network["id"]: network[s.POLICY] for network in api.list(NETWORKS)}
    for router in api.list(s.ROUTERS):
        (address,) = router["external_gateway_info"]["external_fixed_ips"]
        yield "snat", router["id"], address["ip_address"], "0.0.0.0/0"
        (port,) = api.get(f"{PORTS}?network_id={public}&device_id={router['id']}")
        yield "router", router["id"], router["name"]
        yield "router port", port["id"], router["id"]
    for port in api.list(PORTS):
        if port["device_owner"] == s.INTERFACE:
            yield "router port", port["id"], port["device_id"]
        elif not port["device_owner"].startswith("network:") and (
            policy := port[s.POLICY] or inherited[port["network_id"]]
        ):
            yield "limit", port["id"], rates[policy], port["network_id"]
    for each in api.list(s.FLOATING_IPS):
        address, router_id = each["floating_ip_address"], each["router_id"]
        if each["port_id"]:
            yield "dnat_and_snat", router_id, address, each["fixed_ip_address"]
        for one in each["port_forwardings"]:
            inside = f"{one['internal_ip_address']}:{one['internal_port']}"
            yield "forwarding", router_id, f"{address}:{one['external_port']}", inside
        if each[s.POLICY] and (each["port_id"] or each["port_forwardings"]):
            yield "limit", each["id"], rates[each[s.POLICY]], public
    for trunk in api.list(s.TRUNKS):
        for subport in trunk["sub_ports"]:
            yield "subport", subport["port_id"], trunk["port_id"], subport["segmentation_id"]


def in_nb(rows: Mapping[str, Sequence[Json]]) -> Iterator[Fact]:
    by_uuid = {row["_uuid"]: row for table in rows.values() for row in table}

    def referred(row: Json, column: str) -> list[Json]:
        return [by_uuid[uuid] for uuid in as_list(row[column])]

    attached = set()
    for router in rows["Logical_Router"]:
        id_ = router["name"].removeprefix("neutron-")
        yield "router", id_, router["external_ids"]["neutron:router_name"]
        for port in referred(router, "ports"):
            yield "router port", port["name"].removeprefix("lrp-"), id_
        for nat in referred(router, "nat"):
            yield nat["type"], id_, nat["external_ip"], nat["logical_ip"]
        for balancer in referred(router, "load_balancer"):
            attached.add(balancer["_uuid"])
            yield from (("forwarding", id_, *ends) for ends in balancer["vips"].items())
    for balancer in rows["Load_Balancer"]:
        if balancer["_uuid"] not in attached:
            yield "load balancer without a router", balancer["name"]
    for switch in rows["Logical_Switch"]:
        for row in referred(switch, "qos_rules"):
            (owner,) = row["external_ids"].values()
            yield "limit", owner, row["bandwidth"]["rate"], switch["name"].removeprefix("neutron-")
    for port in rows["Logical_Switch_Port"]:
        if port["parent_name"]:
            yield "subport", port["name"], port["parent_name"], port["tag_request"]

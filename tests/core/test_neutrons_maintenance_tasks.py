"""Each of Neutron's one-shot and daily maintenance tasks holds without a task.

One cloud is built with default options. Its server is stopped, its rows get other UUIDs and the
forms that an older Neutron would have left, and the server is started with every changed option.
"""

from collections.abc import Callable
from types import SimpleNamespace
from typing import Any, NamedTuple

import pytest

from deuteron.core.db.tables import Node
from deuteron.features.security_groups.ovn import DROP_GROUP_NAME
from deuteron.lab.cloud import Lab
from deuteron.lab.hosts import PHYSNET
from deuteron.lab.processes import wait_for
from deuteron.lab.server import Config, merged
from harness import fleet
from harness import northbound as nb
from harness.chassis import FakeChassis
from harness.parity.builders import at
from harness.project import Project

# What the cloud needs from the start.
FEATURES: Config = {"DEFAULT": {"dns_domain": "cloud.test"}, "ml2": {"extension_drivers": "dns"}}
OWNED_NAMES = {"ovn": {"dns_records_ovn_owned": True}}
DISTRIBUTED = {"ovn": {"enable_distributed_floating_ip": True}}
SWITCH, PORT = "Logical_Switch", "Logical_Switch_Port"
ROUTER, ROUTER_PORT = "Logical_Router", "Logical_Router_Port"
LOCALNET = {"type": "localnet", "tag_request": 7}


class Form(NamedTuple):
    look: Callable[[SimpleNamespace], Any]
    # With default options, and after the restart.
    before: Any
    after: Any
    options: Config | None = None
    # For ovn-nbctl. Names in braces are those of `build`.
    older: str = ""


def final(look, value, older):
    return Form(look, value, value, older=older)


def cell(table, column, *keys, **equal):
    """A column of the one row that matches, or some keys of it."""

    def look(cloud):
        where = {c: v.format(**vars(cloud)) if isinstance(v, str) else v for c, v in equal.items()}
        (row,) = nb.rows(cloud.lab, table, **where)
        values = [row[column].get(key) for key in keys] or [row[column]]
        return values if keys[1:] else values[0]

    return look


def both(*looks):
    return lambda cloud: [look(cloud) for look in looks]


def gateway_chassis(cloud):
    (port,) = nb.rows(cloud.lab, ROUTER_PORT, name=f"lrp-{cloud.gateway}")
    groups = {row["_uuid"]: row["name"] for row in nb.rows(cloud.lab, "HA_Chassis_Group")}
    return port["gateway_chassis"], [groups[uuid] for uuid in nb.as_list(port["ha_chassis_group"])]


def next_hops(cloud):
    return [row["nexthop"] for row in nb.rows(cloud.lab, "Logical_Router_Static_Route")]


def old_nodes(cloud):
    return len(fleet.in_sql(cloud.lab, lambda tx: tx.select(Node.host, ["retired"])))


FORMS = {
    "update_lrouter_ports_ext_ids_name_prefix": final(
        cell(ROUTER_PORT, "external_ids", "neutron:router_name", name="lrp-{interface}"),
        "neutron-{router}",
        'set Logical_Router_Port lrp-{interface} external_ids:"neutron:router_name"={router}',
    ),
    "check_global_dhcp_opts": Form(
        both(
            cell("DHCP_Options", "options", "ntp_server", cidr="10.0.0.0/24"),
            cell("DHCP_Options", "options", "domain_search", cidr="fd00::/64"),
        ),
        [None, None],
        ["10.9.9.9", '"example.org"'],
        {
            "ovn": {
                "ovn_dhcp4_global_options": "ntp_server:10.9.9.9",
                "ovn_dhcp6_global_options": 'domain_search:"example.org"',
            }
        },
    ),
    "check_for_igmp_snoop_support": Form(
        cell(SWITCH, "other_config", "mcast_snoop", "mcast_flood_unregistered", name="{switch}"),
        ["false", "false"],
        ["true", "true"],
        {"ovs": {"igmp_snooping_enable": True, "igmp_flood_unregistered": True}},
    ),
    "check_localnet_port_has_learn_fdb": Form(
        cell(PORT, "options", "localnet_learn_fdb", **LOCALNET),
        "false",
        "true",
        {"ovn": {"localnet_learn_fdb": True}},
    ),
    "add_provnet_ext_id_to_localnet_ports": final(
        cell(PORT, "external_ids", "neutron:provnet-physical-network", **LOCALNET),
        PHYSNET,
        'remove Logical_Switch_Port {localnet} external_ids "neutron:provnet-physical-network"',
    ),
    "check_redirect_type_router_gateway_ports": Form(
        cell(ROUTER_PORT, "options", "redirect-type", name="lrp-{gateway}"),
        None,
        "bridged",
        DISTRIBUTED,
    ),
    "check_provider_distributed_ports": Form(
        cell(ROUTER_PORT, "options", "reside-on-redirect-chassis", name="lrp-{interface}"),
        "true",
        "false",
        DISTRIBUTED,
    ),
    "check_fdb_aging_settings": Form(
        both(
            cell(SWITCH, "other_config", "fdb_age_threshold", name="{switch}"),
            cell("NB_Global", "options", "fdb_removal_limit"),
        ),
        ["300", "0"],
        ["45", "11"],
        {"ovn": {"fdb_age_threshold": 45}, "ovn_nb_global": {"fdb_removal_limit": 11}},
    ),
    "update_mac_aging_settings": Form(
        both(
            cell(ROUTER, "options", "mac_binding_age_threshold"),
            cell("NB_Global", "options", "mac_binding_removal_limit"),
        ),
        ["300", "0"],
        ["46", "12"],
        {
            "ovn": {"mac_binding_age_threshold": 46},
            "ovn_nb_global": {"mac_binding_removal_limit": 12},
        },
    ),
    "check_router_default_route_empty_dst_ip": final(
        next_hops,
        ["203.0.113.1"],
        '--id=@route create Logical_Router_Static_Route ip_prefix=0.0.0.0/0 nexthop="" '
        'external_ids:"neutron:is_ext_gw"=true '
        "-- add Logical_Router neutron-{router} static_routes @route",
    ),
    "configure_nb_global": Form(
        cell("NB_Global", "options", "ignore_lsp_down"),
        "false",
        "true",
        {"ovn_nb_global": {"ignore_lsp_down": True}},
    ),
    # Neutron copies the option into a column that no reply shows. This is what the option does.
    "update_router_distributed_flag": Form(
        cell("NAT", "external_mac", type="dnat_and_snat"), [], "{floating_mac}", DISTRIBUTED
    ),
    "set_network_type_and_physnet": final(
        cell(
            *(SWITCH, "external_ids"),
            *("neutron:provnet-network-type", "neutron:provnet-physical-network"),
            name="{switch}",
        ),
        ["vlan", PHYSNET],
        "remove Logical_Switch {switch} external_ids "
        '"neutron:provnet-network-type" "neutron:provnet-physical-network"',
    ),
    "check_network_broadcast_arps_to_all_routers": Form(
        cell(SWITCH, "other_config", "broadcast-arps-to-all-routers", name="neutron-{public}"),
        "true",
        "false",
        {"ovn": {"broadcast_arps_to_all_routers": False}},
    ),
    "set_fip_distributed_flag": Form(
        cell("NB_Global", "external_ids", "neutron:fip-distributed"), "False", "True", DISTRIBUTED
    ),
    "update_ha_failover": Form(
        cell("NB_Global", "options", "bfd-min-rx", "bfd-min-tx", "bfd-mult"),
        ["1000", "100", "3"],
        ["1000", "100", "6"],
        {"ovn": {"ha_failover_strategy": "conservative"}},
    ),
    "check_dhcp_options_consistency": final(
        cell("DHCP_Options", "external_ids", "neutron:network_id", cidr="10.0.0.0/24"),
        "{network}",
        'remove DHCP_Options {options} external_ids "neutron:network_id"',
    ),
    "update_security_group_with_address_group": final(
        lambda cloud: sorted(map(str, (r["addresses"] for r in nb.rows(cloud.lab, "Address_Set")))),
        ["192.0.2.0/24", "[]"],
        "--all destroy Address_Set",
    ),
    "migrate_lrp_gateway_chassis_to_ha_chassis_group": final(
        gateway_chassis,
        ([], ["neutron-{router}"]),
        "clear Logical_Router_Port lrp-{gateway} ha_chassis_group "
        "-- ha-chassis-group-del neutron-{router} "
        "-- lrp-set-gateway-chassis lrp-{gateway} {chassis} 1",
    ),
    "update_neutron_pg_drop_priority": final(
        cell("ACL", "priority", match=f"inport == @{DROP_GROUP_NAME} && ip"),
        1000,
        "set ACL {drop} priority=1001",
    ),
    "check_baremetal_ports_dhcp_options": Form(
        lambda cloud: bool(cell(PORT, "dhcpv4_options", type="external")(cloud)),
        True,
        False,
        {"ovn": {"disable_ovn_dhcp_for_baremetal_ports": True}},
    ),
    "check_fair_meter_consistency": Form(
        lambda cloud: sorted(
            [row["rate"], row["burst_size"]] for row in nb.rows(cloud.lab, "Meter_Band")
        ),
        [[50, 12], [100, 25]],
        [[100, 20], [200, 40]],
        {"network_log": {"rate_limit": 200, "burst_limit": 40}},
    ),
    "remove_stale_dns_records": final(
        cell("DNS", "records", "gone", "web"),
        [None, "10.0.0.50"],
        "set DNS {names} records:gone=10.0.0.9",
    ),
    "update_virtual_port_parent_hostname": final(
        cell(PORT, "external_ids", "neutron:parent_hostname", type="virtual"),
        "{host}",
        'remove Logical_Switch_Port {virtual} external_ids "neutron:parent_hostname"',
    ),
    "check_pvlan_plugin_status": Form(
        lambda cloud: sum(
            row["name"].startswith("pvlan_") for row in nb.rows(cloud.lab, "Port_Group")
        ),
        3,
        0,
        {"DEFAULT": {"service_plugins": "ovn-router,log"}},
    ),
    "cleanup_old_hash_ring_nodes": Form(old_nodes, 1, 0),
}


def build(lab, api):
    host = FakeChassis(lab.ovn, lab.central.sb.remote, physnets=[PHYSNET], gateway=True)
    wire = {"network_type": "vlan", "physical_network": PHYSNET, "segmentation_id": 7}
    network = api.network("10.0.0.0/24", **{f"provider:{k}": v for k, v in wire.items()})
    public = api.public_network()
    router = api.router(public, network)
    api.subnet(network, "fd00::/64", ipv6_address_mode="dhcpv6-stateful")
    port = api.bound_port(network, host.host, allowed_address_pairs=at("10.0.0.51"))
    api.port(
        network,
        {"binding:vnic_type": "baremetal"},
        dns_name="web",
        device_id="node",
        fixed_ips=at("10.0.0.50"),
    )
    virtual = api.port(network, fixed_ips=at("10.0.0.51"))
    host.claim(virtual["id"])
    wait_for("the owner's host", lambda: api.get(f"ports/{virtual['id']}")["binding:vif_details"])
    api.create("log/logs", resource_type="security_group", target_id=port["id"])
    api.network(pvlan=True)
    floating_ip = api.floating_ip(public, port["id"])
    host.claim(port["id"])
    api.wait_for_status(port, "ACTIVE")
    addresses = api.create("address-groups", addresses=["192.0.2.0/24"])
    api.rule({"id": port["security_groups"][0]}, remote_address_group_id=addresses["id"])
    wait_for("the router's chassis", lambda: nb.rows(lab, "HA_Chassis"))
    retired = {"id": "retired", "host": "retired", "pid": 1, "roles": [], "beat_at": 0}
    fleet.in_sql(lab, lambda tx: tx.insert(Node(**retired)), writes=True)
    return SimpleNamespace(
        lab=lab,
        api=api,
        chassis=host.name,
        host=host.host,
        claim=host.claim,
        virtual=virtual["id"],
        network=network["id"],
        switch=f"neutron-{network['id']}",
        public=public["id"],
        router=router["id"],
        gateway=api.gateway_port(router)["id"],
        interface=api.get("ports", device_id=router["id"], network_id=network["id"])[0]["id"],
        floating_mac=api.get("ports", device_id=floating_ip["id"])[0]["mac_address"],
    )


def make_older(cloud):
    nb.restore(cloud.lab, nb.backup(cloud.lab))
    uuids = {
        "localnet": cell(PORT, "_uuid", **LOCALNET)(cloud),
        "options": cell("DHCP_Options", "_uuid", cidr="10.0.0.0/24")(cloud),
        "names": cell("DNS", "_uuid")(cloud),
        "drop": cell("ACL", "_uuid", match=f"inport == @{DROP_GROUP_NAME} && ip")(cloud),
    }
    for form in FORMS.values():
        if form.older:
            cloud.lab.central.nbctl(*form.older.format(**vars(cloud), **uuids).split())


def filled(value, cloud):
    if isinstance(value, list | tuple):
        return type(value)(filled(each, cloud) for each in value)
    return value.format(**vars(cloud)) if isinstance(value, str) else value


def with_dns_options(schema):
    """OVN 23.03 lacks the column. The other tests of names run without it there."""
    columns = schema["tables"]["DNS"]["columns"]
    columns.setdefault("options", columns["external_ids"])


@pytest.fixture(scope="module")
def cloud():
    with Lab() as lab:
        nb.convert(lab.ovn, lab.central.nb.remote, lab.home, with_dns_options)
        lab.start_server(FEATURES)
        with Project(lab) as api:
            cloud = build(lab, api)
            nb.assert_in_sync(lab)
            fleet.stop(lab.server)
            cloud.before = {task: form.look(cloud) for task, form in FORMS.items()}
            cloud.dns_before = nb.rows(lab, "DNS")
            make_older(cloud)
            # Other UUIDs make northd start the bindings afresh.
            lab.central.nbctl("--wait=sb", "sync")
            cloud.claim(cloud.virtual)
            cloud.older = {task: form.look(cloud) for task, form in FORMS.items() if form.older}
            fleet.restart(
                lab.server, merged(OWNED_NAMES, *(form.options or {} for form in FORMS.values()))
            )
            nb.assert_in_sync(lab)
            yield cloud


@pytest.mark.parametrize("task", FORMS)
def test_a_task_of_neutrons_holds_as_a_final_form(cloud, task):
    form = FORMS[task]
    assert cloud.before[task] == filled(form.before, cloud)
    after = filled(form.after, cloud)
    assert cloud.older.get(task, cloud.before[task]) != after
    wait_for(f"{after}, not {form.look(cloud)}", lambda: form.look(cloud) == after, timeout=5)


def test_set_ovn_owned_dns_option_holds(cloud):
    ((before,), (after,)) = cloud.dns_before, nb.rows(cloud.lab, "DNS")
    assert after["records"]
    assert (before["options"], after["options"]) == ({"ovn-owned": "false"}, {"ovn-owned": "true"})

"""The cloud that the suites run against: Keystone, a database, OVN and `deuteron serve`."""

import contextlib
import shutil
from typing import NamedTuple

from deuteron.lab.client import ApiClient
from deuteron.lab.cloud import Lab
from harness.keystone import Keystone
from harness.sql_servers import SQL_SERVERS

# Close to the settings with which OpenStack's own gate tests ML2/OVN.
SETTINGS = {
    "DEFAULT": {
        "auth_strategy": "keystone",
        "api_workers": 2,
        "core_plugin": "ml2",
        "service_plugins": (
            "ovn-router,qos,trunk,segments,network_segment_range,port_forwarding,log,pvlan,"
            "taas,tapmirror,firewall_v2,ovn-vpnaas,bgp,metering"
        ),
        "dns_domain": "openstackgate.local.",
        "notify_nova_on_port_status_changes": False,
        "notify_nova_on_port_data_changes": False,
    },
    "quotas": {
        "quota_router": 100,
        "quota_floatingip": 500,
        "quota_security_group": 150,
        "quota_security_group_rule": 1000,
    },
    "ml2": {
        "mechanism_drivers": "ovn",
        "type_drivers": "local,flat,vlan,geneve",
        "extension_drivers": (
            "port_security,qos,dns_domain_keywords,tag_ports_during_bulk_creation,"
            "uplink_status_propagation,uplink_status_propagation_updatable,port_trusted,"
            "port_device_profile,port_numa_affinity_policy,port_hardware_offload_type"
        ),
    },
    "ml2_type_geneve": {"vni_ranges": "1:4000", "max_header_size": 38},
    "ml2_type_flat": {"flat_networks": "*"},
    "ml2_type_vlan": {"network_vlan_ranges": "foo:1:10,public"},
    "ovn": {"dns_servers": "192.0.2.53"},
}


class Cloud(NamedTuple):
    lab: Lab
    keystone: Keystone
    admin: ApiClient
    public_network: dict


@contextlib.contextmanager
def running(database, out):
    log = out / "deuteron.log"
    log.unlink(missing_ok=True)
    with Keystone() as keystone, SQL_SERVERS[database]() as sql, Lab() as lab:
        lab.stack.callback(shutil.copy, keystone.home / "keystone.log", out)
        own = {
            "database": {"connection": sql.new_database()},
            "keystone_authtoken": keystone.authtoken(),
        }
        lab.start_server({**SETTINGS, **own}, log)
        keystone.list_networking_api(lab.server.port)
        lab.api.headers["X-Auth-Token"] = keystone.admin_token
        yield Cloud(lab, keystone, lab.api, _public_network(lab.api))


def _public_network(admin):
    values = {
        "name": "public",
        "router:external": True,
        "provider:network_type": "flat",
        "provider:physical_network": "public",
    }
    if "auto-allocated-topology" in extensions(admin):
        values["is_default"] = True
    network = admin.create("networks", values)
    for version, cidr in (4, "198.18.0.0/20"), (6, "2001:db8:ffff::/64"):
        admin.create(
            "subnets", network_id=network["id"], ip_version=version, cidr=cidr, enable_dhcp=False
        )
    return network


def extensions(api):
    return sorted(extension["alias"] for extension in api.get("extensions"))

"""Looks for whatever the cloud uses and Deuteron lacks."""

from deuteron.config.settings import ServerSettings
from deuteron.ops.adopt.inventory import CARRIED, Inventory
from deuteron.ops.adopt.report import Report
from deuteron.ops.adopt.source import Neutron
from deuteron.resources import extensions
from deuteron.resources.routers import flavors

# By extension, the collections of Neutron and its companions that have no counterpart here.
_LACKING = {
    "bgp": ("bgp-speakers", "bgp-peers"),
    "bgpvpn": ("bgpvpn/bgpvpns",),
    "flow_classifier": ("sfc/flow_classifiers",),
    "fwaas_v2": ("fwaas/firewall_groups", "fwaas/firewall_policies", "fwaas/firewall_rules"),
    "l2-gateway": ("l2-gateways",),
    "l3-ndp-proxy": ("ndp_proxies",),
    "local_ip": ("local_ips",),
    "metering": ("metering/metering-labels",),
    "sfc": ("sfc/port_pairs", "sfc/port_chains"),
    "taas": ("taas/tap_services", "taas/tap_flows"),
    "tap-mirror": ("taas/tap_mirrors",),
    "vpnaas": ("vpn/vpnservices", "vpn/ikepolicies", "vpn/ipsecpolicies"),
}


def check(neutron: Neutron, cloud: Inventory, settings: ServerSettings, report: Report) -> None:
    for alias in sorted(neutron.extensions & _LACKING.keys()):
        for path in _LACKING[alias]:
            if items := neutron.listed(path):
                report.lose(alias, f"Deuteron has no {path}", *(item["id"] for item in items))
    if dropped := neutron.extensions - extensions.advertised(settings.features).keys():
        report.note("extensions", "Deuteron will not advertise these", *sorted(dropped))
    for collection, resource in CARRIED.items():
        if resource.feature and resource.feature not in settings.features and cloud.get(collection):
            reason = "Neutron has some, and [DEFAULT] service_plugins here lacks their plug-in"
            report.refuse(collection, reason, *cloud[collection])
    _check_providers(cloud, report)


def _check_providers(cloud: Inventory, report: Report) -> None:
    profiles = cloud.get("service_profiles", {})
    for router in cloud.get("routers", {}).values():
        flavor = cloud.get("flavors", {}).get(router.get("flavor_id") or "", {})
        for id_ in flavor.get("service_profiles", ()):
            if (driver := profiles[id_]["driver"]) != flavors.DRIVER:
                report.refuse("routers", f"only OVN can carry them, not {driver}", router["id"])

"""Looks for whatever the cloud uses and Deuteron lacks."""

from deuteron.adoption.inventory import CARRIED
from deuteron.adoption.source import Neutron
from deuteron.core.adoption.importer import Inventory
from deuteron.core.adoption.report import Report
from deuteron.core.config.settings import ServerSettings
from deuteron.core.ovsdb.schema import Schema
from deuteron.core.resources import extensions

# By extension, the collections of Neutron and its companions that have no counterpart here.
_LACKING = {
    "bgpvpn": ("bgpvpn/bgpvpns",),
    "flow_classifier": ("sfc/flow_classifiers",),
    "l2-gateway": ("l2-gateways",),
    "l3-ndp-proxy": ("ndp_proxies",),
    "local_ip": ("local_ips",),
    "sfc": ("sfc/port_pairs", "sfc/port_chains"),
    "taas": ("taas/tap_services", "taas/tap_flows"),
}


def check(
    neutron: Neutron, cloud: Inventory, settings: ServerSettings, nb_schema: Schema, report: Report
) -> None:
    for alias in sorted(neutron.extensions & _LACKING.keys()):
        for path in _LACKING[alias]:
            if items := neutron.listed(path):
                report.lose(alias, f"Deuteron has no {path}", *(item["id"] for item in items))
    ours = extensions.advertised(settings.registry, settings.plugins, nb_schema)
    if dropped := neutron.extensions - ours.keys():
        report.note("extensions", "Deuteron will not advertise these", *sorted(dropped))
    for collection, resource in CARRIED.items():
        if resource.plugin and resource.plugin not in settings.plugins and cloud.get(collection):
            reason = "Neutron has some, and [DEFAULT] service_plugins here lacks their plug-in"
            report.refuse(collection, reason, *cloud[collection])

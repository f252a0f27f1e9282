"""The DNS fields of networks, subnets, ports and floating IPs, and what makes a name valid."""

import re
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

from deuteron.core.json import Json
from deuteron.core.resources import values as v
from deuteron.core.resources.context import Context
from deuteron.core.resources.declaration import ALWAYS, ON_CREATE, ExtraFields, Field
from deuteron.core.resources.extensions import Extension
from deuteron.features.dhcp.options import DhcpOptions
from deuteron.features.dns import hostnames
from deuteron.features.dns.options import (
    DNS_PLUGIN,
    DOMAIN_KEYWORDS_PLUGIN,
    PORT_DOMAINS_PLUGIN,
    PUBLISH_FIXED_IP_PLUGIN,
)
from deuteron.features.dns.tables import PublishedName
from deuteron.features.floating_ips.api import FLOATING_IPS
from deuteron.features.networks.api import NETWORKS
from deuteron.features.ports.api import PORTS
from deuteron.features.ports.tables import Port
from deuteron.features.subnets.api import SUBNETS
from deuteron.features.subnets.tables import PortAddress, address_order

KEYWORDS = ("project_id", "project_name", "user_name", "user_id")

_LABEL = re.compile("|".join(["[a-z0-9-]{1,63}", *(f"<{word}>" for word in KEYWORDS)]))


def _fault(labels: Sequence[str]) -> str | None:
    for label in labels:
        if not label:
            return "Encountered an empty component"
        if label.strip("-") != label:
            return f"Name '{label}' must not start or end with a hyphen"
        if not _LABEL.fullmatch(label):
            return (
                f"Name '{label}' must be 1-63 characters long, each of which can only be "
                "alphanumeric or a hyphen"
            )
    return (
        f"TLD '{labels[-1]}' must not be all numeric"
        if labels[1:] and labels[-1].isdigit()
        else None
    )


def _name(text: str) -> str:
    name = text.lower()
    if name and (fault := _fault(name.removesuffix(".").split("."))):
        raise v.Invalid(f"'{name}' not a valid PQDN or FQDN. Reason: {fault}")
    return name


def _domain(text: str) -> str:
    if text and not text.endswith("."):
        raise v.Invalid(f"'{text}' is not a FQDN")
    return _name(text)


def _relative(text: str) -> str:
    if text.endswith("."):
        raise v.Invalid(f"'{text}' is a FQDN. It should be a relative domain name")
    return _name(text)


def _fill_assignments(ctx: Context, ports: Mapping[Any, Json]) -> None:
    named = [id_ for id_, port in ports.items() if port["dns_assignment"] and ctx.settings.dns_api]
    zones = {row.id: row.zone for row in ctx.tx.select(PublishedName.id, named)}
    unread = ctx.tx.grouped(PortAddress.port_id, [i for i in ports if "fixed_ips" not in ports[i]])
    own_domain = ctx.options(DhcpOptions).dns_domain
    for id_, port in ports.items():
        name, domain, assigned = port["dns_assignment"], zones.get(id_, own_domain), []
        for entry in port.get("fixed_ips") or _in_order(unread.get(id_, ())):
            hostname = name or hostnames.nameless(entry["ip_address"])
            fqdn = hostnames.full_name(hostname, domain)
            assigned.append({"ip_address": entry["ip_address"], "hostname": hostname, "fqdn": fqdn})
        port["dns_assignment"] = assigned


def _in_order(addresses: Sequence[PortAddress]) -> list[Json]:
    return [vars(row) for row in sorted(addresses, key=address_order)]


# A name needs room before it.
_DOMAIN = v.refined(v.text(253), _domain)

_accepted = partial(Field, is_always_accepted=True)

_OF_NETWORKS = _accepted("dns_domain", _DOMAIN, ALWAYS, "", plugin=DNS_PLUGIN)
_OF_SUBNETS = _accepted(
    "dns_publish_fixed_ip", v.BOOLEAN, ALWAYS, False, plugin=PUBLISH_FIXED_IP_PLUGIN
)
_OF_PORTS = (
    _accepted("dns_name", v.refined(v.TEXT, _name), ALWAYS, "", plugin=DNS_PLUGIN),
    _accepted("dns_domain", _DOMAIN, ALWAYS, "", plugin=PORT_DOMAINS_PLUGIN),
    Field(
        "dns_assignment",
        v.list_of(v.OBJECT),
        source=Port.dns_name.label(None),
        fill=_fill_assignments,
        plugin=DNS_PLUGIN,
    ),
)
_OF_FLOATING_IPS = (
    Field("dns_name", v.refined(v.text(252), _relative), ON_CREATE, ""),
    Field("dns_domain", _DOMAIN, ON_CREATE, ""),
)


EXTRA_FIELDS = (
    ExtraFields(NETWORKS, [_OF_NETWORKS]),
    ExtraFields(SUBNETS, [_OF_SUBNETS]),
    ExtraFields(PORTS, _OF_PORTS),
    ExtraFields(FLOATING_IPS, _OF_FLOATING_IPS),
)

EXTENSIONS = (
    Extension("dns-integration", "DNS Integration", "Names of ports and floating IPs", DNS_PLUGIN),
    Extension("dns-domain-ports", "dns_domain for ports", "A port's own zone", PORT_DOMAINS_PLUGIN),
    Extension(
        "subnet-dns-publish-fixed-ip",
        "Subnet DNS publish fixed IP",
        "On request",
        PUBLISH_FIXED_IP_PLUGIN,
    ),
    Extension(
        "dns-integration-domain-keywords",
        "DNS domain names with keywords allowed",
        "Such as <project_id>",
        DOMAIN_KEYWORDS_PLUGIN,
    ),
)

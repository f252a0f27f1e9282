"""The DNS fields of networks, subnets, ports and floating IPs, and what makes a name valid."""

import re
from collections.abc import Mapping, Sequence

from deuteron.config.features import Feature
from deuteron.model import dns
from deuteron.model.errors import malformed
from deuteron.resources.machinery import values as v
from deuteron.resources.machinery.context import Context, Json
from deuteron.resources.machinery.declaration import ALWAYS, ON_CREATE, Field
from deuteron.store import tables as t
from deuteron.store.transaction import Record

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


def port_name(ctx: Context, name: str) -> str:
    """The name to store, which must fit into the cloud's domain."""
    domain = dns.absolute(ctx.settings.rows.dns_domain)
    if not dns.allows_names(domain):
        return ""
    if len(dns.full_name(name, domain)) > v.MAX_TEXT_LENGTH:
        reason = f"With the domain {domain} it is longer than {v.MAX_TEXT_LENGTH} characters"
    elif name.endswith(".") and not name.endswith(f".{domain}"):
        reason = (
            "The dns_name passed is a FQDN. Its higher level labels must be equal to the "
            f"dns_domain option in neutron.conf, that has been set to '{domain}'. It must also "
            f"include one or more valid DNS labels to the left of '{domain}'"
        )
    else:
        return name
    raise malformed(f"Invalid input for dns_name. Reason: {reason}.")


def _fill_assignments(ctx: Context, ports: Mapping[str, Json]) -> None:
    named = [id_ for id_, port in ports.items() if port["dns_assignment"] and ctx.settings.dns_api]
    zones = {row.id: row.zone for row in ctx.tx.select(t.published_names.c.id, named)}
    unread = ctx.tx.grouped(
        t.port_addresses.c.port_id, [i for i in ports if "fixed_ips" not in ports[i]]
    )
    own_domain = ctx.settings.rows.dns_domain
    for id_, port in ports.items():
        name, domain, assigned = port["dns_assignment"], zones.get(id_, own_domain), []
        for entry in port.get("fixed_ips") or _in_order(unread.get(id_, ())):
            hostname = name or dns.nameless(entry["ip_address"])
            fqdn = dns.full_name(hostname, domain)
            assigned.append({"ip_address": entry["ip_address"], "hostname": hostname, "fqdn": fqdn})
        port["dns_assignment"] = assigned


def _in_order(addresses: Sequence[Record]) -> list[Json]:
    return [row._asdict() for row in sorted(addresses, key=t.address_order)]


# A name needs room before it.
_DOMAIN = v.refined(v.text(253), _domain)

OF_NETWORKS = Field("dns_domain", _DOMAIN, ALWAYS, "", feature=Feature.DNS)
OF_SUBNETS = Field("dns_publish_fixed_ip", v.BOOLEAN, ALWAYS, False, feature=Feature.DNS_OF_SUBNETS)
OF_PORTS = (
    Field("dns_name", v.refined(v.TEXT, _name), ALWAYS, "", feature=Feature.DNS),
    Field("dns_domain", _DOMAIN, ALWAYS, "", feature=Feature.DNS_OF_PORTS),
    Field(
        "dns_assignment",
        v.list_of(v.OBJECT),
        source=t.ports.c.dns_name.label(None),
        fill=_fill_assignments,
        feature=Feature.DNS,
    ),
)
OF_FLOATING_IPS = (
    Field("dns_name", v.refined(v.text(252), _relative), ON_CREATE, ""),
    Field("dns_domain", _DOMAIN, ON_CREATE, ""),
)

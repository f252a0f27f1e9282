"""Builds each program's settings from its files, and checks what spans several options."""

import contextlib
import dataclasses
import logging.handlers
import sys
from collections.abc import Iterator, Sequence
from ipaddress import ip_address
from pathlib import Path

from deuteron.config import features, keystone, peers
from deuteron.config import parsers as p
from deuteron.config import settings as s
from deuteron.config.audit import audit_filter
from deuteron.config.database import Database, read_database
from deuteron.config.files import ConfigFiles
from deuteron.config.logs import read_logging
from deuteron.config.ovsdb import read_ovsdb
from deuteron.config.paste import read_paste
from deuteron.config.policy_files import policy_files

_RESOLVER_FILE = Path("/etc/resolv.conf")


def database_settings(sources: Sequence[Path]) -> Database:
    return read_database(ConfigFiles(sources))


def server_settings(sources: Sequence[Path]) -> s.ServerSettings:
    with _remarks_of_libraries() as remarks:
        settings = _read_server(ConfigFiles(sources))
    said = dict.fromkeys(record.getMessage() for record in remarks)
    return dataclasses.replace(settings, notices=(*settings.notices, *said))


@contextlib.contextmanager
def _remarks_of_libraries() -> Iterator[list[logging.LogRecord]]:
    """They name deprecated options as they read them, which is before there is a log."""
    held = logging.handlers.BufferingHandler(sys.maxsize)
    logging.root.addHandler(held)
    try:
        yield held.buffer
    finally:
        logging.root.removeHandler(held)


def _read_server(files: ConfigFiles) -> s.ServerSettings:
    audit = read_paste(files)
    enabled, missing_plugins = features.chosen(plugins := files.read(s.Plugins))
    with files.blaming("service_providers", "service_provider"):
        for provider in files.every_value("service_providers", "service_provider"):
            p.ovn_provider(provider)
    notices = []
    nova = files.read(s.Nova)
    compute_api = None
    if nova.on_status_changes or nova.on_data_changes:
        compute_api = keystone.compute_api(files, nova)
        if compute_api is None:
            notices.append("Nova will not hear about ports: [nova] has no auth_type")
            nova = dataclasses.replace(nova, on_status_changes=False, on_data_changes=False)
    api, database = files.read(s.Api), read_database(files)
    if api.use_ssl and not api.cert_file:
        raise files.refusal("DEFAULT", "use_ssl", "needs [ssl] cert_file")
    designate = files.read(s.Designate)
    others = peers.read(files, plugins, enabled)
    if features.Feature.PLACEMENT in enabled and others.placement_api is None:
        notices.append("Placement will not hear about bandwidth: [placement] has no auth_type")
    return s.ServerSettings(
        logging=read_logging(files),
        api=api,
        token_filter=keystone.token_filter(files) if api.auth_strategy == "keystone" else None,
        audit_filter=None if audit is None else audit_filter(files, audit),
        policy_files=policy_files(files),
        cors=files.read(s.Cors),
        database=database,
        ovsdb=read_ovsdb(files),
        reconciling=files.read(s.Reconciling),
        rows=_with_system_resolvers(files.read(s.RowSettings)),
        segments=_segments(files),
        networking=files.read(s.Networking),
        routing=files.read(s.Routing),
        features=enabled,
        quotas=files.read(s.Quotas),
        nova=nova,
        compute_api=compute_api,
        designate=designate,
        dns_api=keystone.dns_api(files, designate) if designate.driver else None,
        peers=others,
        saved_at=files.saved_at,
        blame=files.refusal,
        notices=(*notices, *files.ignored()),
        warnings=(*missing_plugins, *files.warnings),
        missing_plugins=tuple(missing_plugins),
    )


def _segments(files: ConfigFiles) -> s.Segments:
    segments = files.read(s.Segments)
    chosen = {
        "project_network_types": segments.project_network_types,
        "external_network_type": (segments.external_network_type,),
    }
    for name, network_types in chosen.items():
        for network_type in filter(None, network_types):
            if network_type not in segments.type_drivers:
                raise files.refusal("ml2", name, f"{network_type} is not in type_drivers")
    return segments


def _with_system_resolvers(rows: s.RowSettings) -> s.RowSettings:
    """As in Neutron, this machine's resolvers serve an IP version that has no `dns_servers`."""
    covered = {ip_address(server).version for server in rows.dns_servers}
    servers = list(rows.dns_servers)
    lines = _RESOLVER_FILE.read_text(errors="replace") if _RESOLVER_FILE.is_file() else ""
    for words in map(str.split, lines.splitlines()):
        if words[:1] == ["nameserver"]:
            try:
                address = ip_address(words[1].partition("%")[0])
            except (IndexError, ValueError):
                continue
            if address.version not in covered:
                servers.append(str(address))
    return dataclasses.replace(rows, dns_servers=tuple(servers))

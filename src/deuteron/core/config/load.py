"""Builds each program's settings from its files, and checks what spans several options."""

import contextlib
import dataclasses
import logging.handlers
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

from deuteron.core.config import integrations, keystone, plugins
from deuteron.core.config.api import Api, Cors
from deuteron.core.config.audit import audit_filter
from deuteron.core.config.database import Database, read_database
from deuteron.core.config.feature_options import read_options, read_quotas, row_settings
from deuteron.core.config.files import ConfigFiles
from deuteron.core.config.logs import read_logging
from deuteron.core.config.ovsdb import read_ovsdb
from deuteron.core.config.paste import read_paste
from deuteron.core.config.plugins import Plugins
from deuteron.core.config.policy_files import policy_files
from deuteron.core.config.retention import Retention
from deuteron.core.config.services import Designate, Nova
from deuteron.core.config.settings import Reconciling, ServerSettings
from deuteron.core.registry import Registry


def database_settings(sources: Sequence[Path]) -> Database:
    return read_database(ConfigFiles(sources))


def server_settings(sources: Sequence[Path], registry: Registry) -> ServerSettings:
    with _library_messages() as remarks:
        settings = _read_server(ConfigFiles(sources), registry)
    said = dict.fromkeys(record.getMessage() for record in remarks)
    return dataclasses.replace(settings, notices=(*settings.notices, *said))


@contextlib.contextmanager
def _library_messages() -> Iterator[list[logging.LogRecord]]:
    """They name deprecated options as they read them, which is before there is a log."""
    held = logging.handlers.BufferingHandler(sys.maxsize)
    logging.root.addHandler(held)
    try:
        yield held.buffer
    finally:
        logging.root.removeHandler(held)


def _read_server(files: ConfigFiles, registry: Registry) -> ServerSettings:
    audit = read_paste(files)
    enabled, missing_plugins = plugins.chosen(files, asked := files.read(Plugins), registry)
    groups = read_options(files, registry)
    notices = []
    nova = files.read(Nova)
    compute_api = None
    if nova.on_status_changes or nova.on_data_changes:
        compute_api = keystone.compute_api(files, nova)
        if compute_api is None:
            notices.append("Nova will not hear about ports: [nova] has no auth_type")
            nova = dataclasses.replace(nova, on_status_changes=False, on_data_changes=False)
    api, database = files.read(Api), read_database(files)
    if api.use_ssl and not api.cert_file:
        raise files.refusal("DEFAULT", "use_ssl", "needs [ssl] cert_file")
    designate = files.read(Designate)
    others = integrations.read(files, asked, enabled)
    has_keystone = api.auth_strategy == "keystone"
    return ServerSettings(
        logging=read_logging(files),
        api=api,
        token_filter=keystone.token_filter(files) if has_keystone else None,
        identity_api=keystone.identity_api(files) if has_keystone and api.console else None,
        audit_filter=None if audit is None else audit_filter(files, audit),
        policy_files=policy_files(files),
        cors=files.read(Cors),
        database=database,
        ovsdb=read_ovsdb(files),
        reconciling=files.read(Reconciling),
        retention=files.read(Retention),
        rows=row_settings(groups.values()),
        registry=registry,
        plugins=enabled,
        groups=groups,
        quotas=read_quotas(files, registry),
        nova=nova,
        compute_api=compute_api,
        designate=designate,
        dns_api=keystone.dns_api(files, designate) if designate.driver else None,
        integrations=others,
        saved_at=files.saved_at,
        blame=files.refusal,
        notices=(*notices, *files.ignored()),
        warnings=(*missing_plugins, *files.warnings),
        missing_plugins=tuple(missing_plugins),
    )

"""Builds keystonemiddleware's audit filter from api-paste.ini and neutron.conf."""

import importlib.util
from collections.abc import Mapping
from functools import partial

from deuteron.core.config import bus
from deuteron.core.config.api import WsgiFilter
from deuteron.core.config.files import ConfigFiles
from deuteron.core.errors import CannotStart

_SECTION = "audit_middleware_notifications"


def audit_filter(files: ConfigFiles, paste: Mapping[str, str]) -> WsgiFilter:
    """Each worker applies it itself, since a connection to the bus does not survive a fork."""
    from keystonemiddleware import audit

    conf = files.for_a_library(audit.list_opts())
    files.check(conf, audit.list_opts())
    if not importlib.util.find_spec("oslo_messaging"):
        if {conf[_SECTION].driver, paste.get("driver")} & {"messaging", "messagingv2"}:
            raise files.refusal(_SECTION, "driver", bus.LACKS_THE_EXTRA)
    elif conf[_SECTION].use_oslo_messaging:
        url = conf[_SECTION].transport_url
        conf = bus.messaging_options(files)
        bus.check_url(files, conf, _SECTION if url else "DEFAULT", url)
    try:
        audit.OpenStackAuditApi(paste.get("audit_map_file"))
    except Exception as error:
        raise CannotStart(f"api-paste.ini: audit_map_file: {error}") from None
    return partial(audit.AuditMiddleware, **paste, oslo_config_config=conf)

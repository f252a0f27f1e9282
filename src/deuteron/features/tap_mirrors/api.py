from collections.abc import Mapping, Sequence
from typing import Any

from deuteron.core.config.plugins import Plugin
from deuteron.core.json import Json
from deuteron.core.resources import records
from deuteron.core.resources import values as v
from deuteron.core.resources.declaration import ALWAYS, ON_CREATE, REQUIRED, Field, Resource
from deuteron.core.resources.extensions import Extension
from deuteron.core.resources.standard import owned
from deuteron.features.tap_mirrors import ovn, service
from deuteron.features.tap_mirrors.tables import TAP_MIRROR, TO_A_PORT

# The original's mirrors need both of its plug-ins. Here either will do.
TAP_MIRROR_PLUGIN = Plugin(["tapmirror", "TapMirrorPlugin", "taas", "TaasPlugin"])

_LARGEST_GRE_KEY = 2**32 - 1


def _tunnel_id(value: Any) -> Any:
    """Clients expect it back as they sent it, as a number or as text."""
    digits = str(value)
    if not (digits.isascii() and digits.isdecimal() and len(digits) <= 10):
        raise v.Invalid(f"'{value}' is not an integer")
    if int(digits) > _LARGEST_GRE_KEY:
        raise v.Invalid(f"'{value}' is too large - must be no larger than '{_LARGEST_GRE_KEY}'")
    return value


def _hide_unused_remote_port(item: Json, _filters: Mapping[str, Sequence[Any]]) -> None:
    """The original's mirrors into tunnels have no such field."""
    if item.get("remote_port_id") is None:
        item.pop("remote_port_id", None)


_TUNNEL_ID = v.optional(v.Type(_tunnel_id, {"type": ["integer", "string"], "minimum": 0}))

TAP_MIRRORS = Resource(
    TAP_MIRROR,
    "tap_mirrors",
    "taas/tap_mirrors",
    (
        *owned(TAP_MIRROR),
        Field("name", v.TEXT, ALWAYS, ""),
        Field("description", v.TEXT, ALWAYS, ""),
        Field("port_id", v.UUID, ON_CREATE, REQUIRED),
        Field("mirror_type", v.one_of("erspanv1", "gre", TO_A_PORT), ON_CREATE, REQUIRED),
        Field(
            "directions",
            v.object_of({}, dict.fromkeys(ovn.FILTERS, _TUNNEL_ID)),
            ON_CREATE,
            REQUIRED,
        ),
        Field("remote_ip", v.optional(v.ADDRESS), ON_CREATE, None),
        Field("remote_port_id", v.optional(v.UUID), ON_CREATE, None),
    ),
    create=service.create,
    update=lambda ctx, mirror, request: records.update(ctx, TAP_MIRROR, mirror, request),
    delete=service.delete,
    narrow=_hide_unused_remote_port,
    plugin=TAP_MIRROR_PLUGIN,
)

EXTENSIONS = (
    Extension(
        "tap-mirror",
        "Tap as a Service GRE or ERSPAN mirror",
        "A port's packets are copied into a tunnel",
        TAP_MIRROR_PLUGIN,
    ),
    Extension(
        "tap-mirror-both-direction",
        "Tap as a Service mirror with BOTH direction support",
        "One tunnel for both directions",
        TAP_MIRROR_PLUGIN,
        ovn.BOTH_DIRECTIONS,
    ),
    Extension(
        "tap-mirror-lport",
        "Tap as a Service mirror to a logical port",
        "Packets are copied to another port",
        TAP_MIRROR_PLUGIN,
        ovn.MIRRORS_TO_PORTS,
    ),
)

import contextlib
from collections.abc import Callable, Mapping
from typing import Any

from deuteron.core.errors import bad_request
from deuteron.core.json import Json
from deuteron.core.resources import records
from deuteron.core.resources import values as v
from deuteron.core.resources.context import Context
from deuteron.core.resources.declaration import ALWAYS, ON_CREATE, REQUIRED, Action, Field, Resource
from deuteron.core.resources.endpoint import Call, Endpoint
from deuteron.core.resources.extensions import Extension
from deuteron.core.resources.standard import owned
from deuteron.features.bgp_speakers import peers, routes, speakers
from deuteron.features.bgp_speakers.options import BGP_PLUGIN
from deuteron.features.bgp_speakers.tables import (
    PEER,
    SPEAKER,
    Speaker,
    SpeakerNetwork,
    SpeakerPeer,
)

_LARGEST_AS = 2**32 - 1


def _as_number(value: Any) -> int:
    digits = str(value).strip()
    if not (digits.isascii() and digits.isdecimal() and len(digits) <= 20):
        raise v.Invalid(f"'{value}' is not an integer")
    if int(digits) < 1:
        raise v.Invalid(f"'{value}' is too small - must be at least '1'")
    if int(digits) > _LARGEST_AS:
        raise v.Invalid(f"'{value}' is too large - must be no larger than '{_LARGEST_AS}'")
    return int(digits)


def _as_filter(text: str) -> int:
    """One that names no valid number matches nothing."""
    with contextlib.suppress(v.Invalid):
        return _as_number(text)
    return 0


def _fill_peers(ctx: Context, items: Mapping[Any, Json]) -> None:
    for id_, rows in ctx.tx.grouped(SpeakerPeer.speaker_id, items).items():
        items[id_]["peers"] = [row.peer_id for row in rows]


def _fill_networks(ctx: Context, items: Mapping[Any, Json]) -> None:
    for id_, rows in ctx.tx.grouped(SpeakerNetwork.speaker_id, items).items():
        items[id_]["networks"] = [row.network_id for row in rows]


def _action(name: str, key: str, run: Callable[[Context, Speaker, Any], None]) -> Action[Speaker]:
    def with_reply(ctx: Context, speaker: Speaker, body: Json) -> Json:
        if key not in body:
            raise bad_request("bgp-speaker", f"{key} must be specified")
        run(ctx, speaker, body[key])
        return body

    return Action(name, v.open_object_of({}, {key: v.UUID}), with_reply)


def _advertised(ctx: Context, call: Call) -> Json:
    return {"advertised_routes": routes.of(ctx.tx, records.get(ctx, SPEAKER, call.args["id"]))}


_AS_NUMBER = v.Type(
    _as_number, {"type": "integer", "minimum": 1, "maximum": _LARGEST_AS}, _as_filter
)

BGP_SPEAKERS = Resource(
    SPEAKER,
    "bgp_speakers",
    "bgp-speakers",
    (
        *owned(SPEAKER),
        Field("name", v.NAME, ALWAYS, ""),
        Field("local_as", _AS_NUMBER, ON_CREATE, REQUIRED),
        Field("ip_version", v.IP_VERSION, ON_CREATE, REQUIRED),
        Field("advertise_floating_ip_host_routes", v.BOOLEAN, ALWAYS, True),
        Field("advertise_tenant_networks", v.BOOLEAN, ALWAYS, True),
        Field("peers", v.list_of(v.UUID), fill=_fill_peers),
        Field("networks", v.list_of(v.UUID), fill=_fill_networks),
    ),
    create=speakers.create,
    update=speakers.update,
    delete=speakers.delete,
    actions=(
        _action("add_bgp_peer", "bgp_peer_id", peers.add),
        _action("remove_bgp_peer", "bgp_peer_id", peers.remove),
        _action("add_gateway_network", "network_id", speakers.add_network),
        _action("remove_gateway_network", "network_id", speakers.remove_network),
    ),
    plugin=BGP_PLUGIN,
)

BGP_PEERS = Resource(
    PEER,
    "bgp_peers",
    "bgp-peers",
    (
        *owned(PEER),
        Field("name", v.NAME, ALWAYS, ""),
        Field("peer_ip", v.ADDRESS, ON_CREATE, REQUIRED),
        Field("remote_as", _AS_NUMBER, ON_CREATE, REQUIRED),
        Field("auth_type", v.one_of("none", "md5"), ON_CREATE, REQUIRED),
        Field("password", v.optional(v.SECRET), ALWAYS, None, is_shown=False),
    ),
    create=peers.create,
    update=peers.update,
    delete=peers.delete,
    plugin=BGP_PLUGIN,
)

ADVERTISED_ROUTES = Endpoint(
    "GET",
    "bgp-speakers/{id}/get_advertised_routes",
    "get_advertised_routes",
    _advertised,
    about=BGP_SPEAKERS,
    plugin=BGP_PLUGIN,
)

EXTENSIONS = (
    Extension("bgp", "Neutron BGP Dynamic Routing Extension", "BGP speakers and peers", BGP_PLUGIN),
    Extension("bgp_4byte_asn", "BGP 4-byte AS numbers", "AS numbers of 32 bits", BGP_PLUGIN),
    Extension(
        "bgp_dragent_scheduler",
        "BGP Dynamic Routing Agent Scheduler",
        "Which agents run a speaker",
        BGP_PLUGIN,
    ),
)

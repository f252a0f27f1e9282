"""An operator's own say in which agents run a speaker."""

from functools import partial

from deuteron.core.errors import Conflict, NotFound
from deuteron.core.json import Json
from deuteron.core.resources import reading, records
from deuteron.core.resources import values as v
from deuteron.core.resources.context import Context
from deuteron.core.resources.endpoint import Call, Endpoint
from deuteron.features.bgp_speakers import scheduling
from deuteron.features.bgp_speakers.api import BGP_SPEAKERS
from deuteron.features.bgp_speakers.options import BGP_PLUGIN
from deuteron.features.bgp_speakers.tables import SPEAKER, Dragent


def _agents_of(ctx: Context, call: Call) -> list[Json]:
    ids = {agent.id for agent in ctx.tx.select(Dragent.speaker_id, [call.args["id"]])}
    return [agent for agent in scheduling.DRAGENTS.shown(ctx) if agent["id"] in ids]


def _speakers_of(ctx: Context, call: Call) -> list[Json]:
    return [
        *reading.by_id(ctx, BGP_SPEAKERS, filter(None, [_agent(ctx, call).speaker_id])).values()
    ]


def _add(ctx: Context, call: Call) -> None:
    speaker = records.lock(ctx, SPEAKER, call.body["bgp_speaker_id"])
    scheduling.lock(ctx)
    if not (agent := _agent(ctx, call)).admin_state_up:
        raise _invalid(agent.id)
    if agent.speaker_id:
        raise Conflict(
            "DrAgentAssociationError",
            f"BgpDrAgent {agent.id} is already associated to a BGP speaker.",
        )
    scheduling.assign(ctx, agent, speaker.id)


def _remove(ctx: Context, call: Call) -> None:
    scheduling.lock(ctx)
    agent, speaker_id = _agent(ctx, call), call.args["bgp_speaker_id"]
    if agent.speaker_id != speaker_id:
        raise NotFound(
            "DrAgentNotHostingBgpSpeaker",
            f"BGP speaker {speaker_id} is not hosted by the BgpDrAgent {agent.id}.",
        )
    scheduling.assign(ctx, agent, None)


def _agent(ctx: Context, call: Call) -> Dragent:
    if (agent := ctx.tx.find(Dragent.id, call.args["agent_id"])) is None:
        raise _invalid(call.args["agent_id"])
    return agent


def _invalid(agent_id: str) -> NotFound:
    return NotFound("DrAgentInvalid", f"BgpDrAgent {agent_id} is invalid or has been disabled.")


_MANY = "agents/{agent_id}/bgp-drinstances"
_endpoint = partial(Endpoint, plugin=BGP_PLUGIN)

ENDPOINTS = (
    _endpoint(
        "GET",
        "bgp-speakers/{id}/bgp-dragents",
        "list_dragent_hosting_bgp_speaker",
        _agents_of,
        about=BGP_SPEAKERS,
        lists="agents",
    ),
    _endpoint("GET", _MANY, "list_bgp_speaker_on_dragent", _speakers_of, lists="bgp_speakers"),
    _endpoint(
        "POST",
        _MANY,
        "add_bgp_speaker_to_dragent",
        _add,
        status=201,
        body=v.open_object_of({"bgp_speaker_id": v.UUID}),
    ),
    _endpoint(
        "DELETE",
        f"{_MANY}/{{bgp_speaker_id}}",
        "remove_bgp_speaker_from_dragent",
        _remove,
        status=204,
    ),
)

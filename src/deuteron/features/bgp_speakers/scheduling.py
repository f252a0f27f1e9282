"""Puts each speaker on a free agent. Every report of an agent is a chance to."""

from deuteron.core.resources.context import Context
from deuteron.features.agents.bus_agents import BusAgents, is_alive
from deuteron.features.bgp_speakers import news
from deuteron.features.bgp_speakers.options import BGP_PLUGIN, SpeakerOptions
from deuteron.features.bgp_speakers.tables import Dragent, Speaker, SpeakerId


def lock(ctx: Context) -> None:
    ctx.tx.lock_named("bgp agents")


def schedule(ctx: Context) -> None:
    if "StaticScheduler" in ctx.options(SpeakerOptions).bgp_drscheduler_driver:
        return
    lock(ctx)
    agents = DRAGENTS.everyone(ctx)
    living = [agent for agent in agents if is_alive(ctx, agent)]
    running = {agent.speaker_id for agent in living}
    waiting = (speaker for speaker in ctx.tx.rows(Speaker) if speaker.id not in running)
    free = (agent for agent in living if agent.admin_state_up and not agent.speaker_id)
    for speaker, agent in zip(waiting, free, strict=False):
        for dead in (each for each in agents if each.speaker_id == speaker.id):
            assign(ctx, dead, None)
        assign(ctx, agent, speaker.id)


def assign(ctx: Context, agent: Dragent, speaker_id: SpeakerId | None) -> None:
    ctx.tx.set_value(Dragent.speaker_id, agent.id, speaker_id)
    method = "bgp_speaker_create_end" if speaker_id else "bgp_speaker_remove_end"
    news.tell(ctx, [agent], method, {"bgp_speaker": {"id": speaker_id or agent.speaker_id}})


DRAGENTS = BusAgents(
    Dragent,
    "BGP dynamic routing agent",
    "neutron-bgp-dragent",
    "",
    lambda ctx: ctx.has(BGP_PLUGIN),
    after_report=schedule,
)

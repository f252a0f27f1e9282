"""Whether a floating IP's speakers have an agent, and whether all speakers do."""

from collections.abc import Mapping
from functools import partial

from deuteron.core.diagnostics.chain import Link
from deuteron.core.diagnostics.context import DiagnosticContext
from deuteron.core.diagnostics.extension_points import (
    Check,
    Dependency,
    Explainer,
    Subject,
)
from deuteron.core.diagnostics.lookup import label
from deuteron.core.findings import Finding, State, broken, ok, skipped, warning
from deuteron.core.resources.context import Context
from deuteron.core.text import listed
from deuteron.features.agents.bus_agents import is_alive
from deuteron.features.bgp_speakers import routes
from deuteron.features.bgp_speakers.options import BGP_PLUGIN
from deuteron.features.bgp_speakers.tables import (
    SPEAKER,
    Dragent,
    Speaker,
    SpeakerNetwork,
    SpeakerPeer,
)
from deuteron.features.floating_ips.tables import FLOATING_IP, FloatingIp


def _hosted(ctx: Context, speaker: Speaker) -> Finding:
    agents = ctx.tx.select(Dragent.speaker_id, [speaker.id])
    if hosts := [each.host for each in agents if each.admin_state_up and is_alive(ctx, each)]:
        return ok(f"runs on {listed(hosts)}")
    advice = "Start a neutron-bgp-dragent for each speaker. They need [DEFAULT] transport_url."
    return broken("no_bgp_agent", f"no living agent runs speaker {label(speaker)}", advice)


def _peers(ctx: Context, speaker: Speaker) -> Finding:
    if joined := ctx.tx.select(SpeakerPeer.speaker_id, [speaker.id]):
        return ok(f"AS {speaker.local_as}, {len(joined)} peer(s)")
    return warning(
        "no_bgp_peer", "it has no peer", f"Run `openstack bgp speaker add peer {speaker.id} PEER`."
    )


async def _links(context: DiagnosticContext, speaker: Speaker) -> Mapping[str, Link]:
    return {
        "SQL": lambda: context.read(partial(_peers, speaker=speaker)),
        "agent": lambda: context.read(partial(_hosted, speaker=speaker)),
    }


def _announcing(ctx: Context, floating_ip: FloatingIp) -> list[Subject]:
    rows = ctx.tx.select(SpeakerNetwork.network_id, [floating_ip.floating_network_id])
    found = ctx.tx.select(Speaker.id, [row.speaker_id for row in rows])
    destination = f"{floating_ip.floating_ip_address}/32"
    return [Subject(SPEAKER, each) for each in found if routes.of(ctx.tx, each, [destination])]


def _all_hosted(ctx: Context) -> Finding:
    findings = [_hosted(ctx, speaker) for speaker in ctx.tx.rows(Speaker)]
    fine = ok(f"{len(findings)} with an agent") if findings else skipped("there is none")
    return next((each for each in findings if each.state is State.BROKEN), fine)


DIAGNOSTICS = (
    Explainer(SPEAKER, _links),
    Dependency(FLOATING_IP, "after", _announcing),
    Check("BGP speakers", _all_hosted, plugin=BGP_PLUGIN),
)

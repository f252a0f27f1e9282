from deuteron.core.adoption.importer import Importer
from deuteron.features.agents.extension_points import AgentSource


def translate(importer: Importer) -> None:
    """OVN's agents are in SB, so there is nothing to carry."""
    known = tuple(source.agent_type for source in importer.settings.registry.all(AgentSource))
    for agent in importer.agents:
        if not agent["agent_type"].startswith(("OVN ", *known)):
            reason = "they get no work from Deuteron; after ML2/OVS, use `sync --mode migrate`"
            importer.report.note("agents", reason, f"{agent['agent_type']} on {agent['host']}")

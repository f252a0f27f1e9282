from deuteron.features.agents.tables import ReportingAgent


class NicAgent(ReportingAgent, table="nic_agents"):
    """An SR-IOV agent."""

from deuteron.features.agents.bus_agents import BusAgents
from deuteron.features.sriov.tables import NicAgent

NIC_AGENTS = BusAgents(
    NicAgent,
    "NIC Switch agent",
    "neutron-sriov-nic-agent",
    "device_mappings",
    lambda ctx: ctx.settings.integrations.sriov_vnic_types,
)

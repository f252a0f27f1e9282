from deuteron.features.agents.bus_agents import BusAgents
from deuteron.features.bare_metal.options import FLAT_PLUGIN
from deuteron.features.bare_metal.tables import BareMetalNode

NODES = BusAgents(
    BareMetalNode,
    "Baremetal Node",
    "ironic-neutron-agent",
    "bridge_mappings",
    lambda ctx: ctx.has(FLAT_PLUGIN),
)

"""Binds ports to SR-IOV cards, and serves the agent that Neutron has for those."""

from deuteron.core.adoption.importer import Adopter
from deuteron.core.clock import SharedTime
from deuteron.core.feature import Feature
from deuteron.core.resources.lifecycle import Lifecycle
from deuteron.features.agents.extension_points import AgentSource
from deuteron.features.ports.extension_points import PortHooks
from deuteron.features.ports.tables import PORT
from deuteron.features.sriov import adopt, devices, nic_agents, sriov_binding
from deuteron.features.sriov.tables import NicAgent

FEATURE = Feature(
    hooks=[
        PortHooks(bind=sriov_binding.bind, host_physnets=nic_agents.physnets_of_host),
        Lifecycle(PORT, after_write=devices.tell_agent),
        AgentSource(nic_agents.AGENT_TYPE, nic_agents.shown, nic_agents.edit, nic_agents.forget),
        SharedTime(NicAgent.heard_at),
    ],
    adoption=[Adopter(adopt.translate)],
)

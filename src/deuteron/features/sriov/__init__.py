"""Binds ports to SR-IOV cards, and serves the agent that Neutron has for those."""

from deuteron.core.adoption.importer import Adopter
from deuteron.core.feature import Feature
from deuteron.core.resources.lifecycle import Lifecycle
from deuteron.features.ports.extension_points import PortHooks
from deuteron.features.ports.tables import PORT
from deuteron.features.sriov import devices, sriov_binding
from deuteron.features.sriov.nic_agents import NIC_AGENTS

FEATURE = Feature(
    hooks=[
        PortHooks(bind=sriov_binding.bind, host_physnets=NIC_AGENTS.physnets_of_host),
        Lifecycle(PORT, after_write=devices.tell_agent),
        *NIC_AGENTS.hooks(),
    ],
    adoption=[Adopter(NIC_AGENTS.adopt)],
)

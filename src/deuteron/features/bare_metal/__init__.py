"""Binds Ironic's ports: as they are on a flat network, or by configuring their switches."""

from deuteron.core.adoption.importer import Adopter
from deuteron.core.diagnostics.extension_points import Check
from deuteron.core.feature import Feature
from deuteron.core.worker_loops import Sender
from deuteron.features.bare_metal import adopt, explain, hooks, machine_binding, options, sender
from deuteron.features.bare_metal.nodes import NODES
from deuteron.features.ports.extension_points import PortHooks

FEATURE = Feature(
    plugins=[options.FLAT_PLUGIN, options.SWITCH_PLUGIN, options.BARE_METAL_PLUGIN],
    options=[options.OPTIONS],
    hooks=[
        PortHooks(
            bind=machine_binding.bind,
            host_physnets=NODES.physnets_of_host,
            wiring_fault=explain.wiring_fault,
        ),
        *hooks.HOOKS,
        *NODES.hooks(),
    ],
    loops=[
        Sender(
            lambda worker: sender.SwitchWriter(worker.runner).sender(), options.BARE_METAL_PLUGIN
        )
    ],
    adoption=[Adopter(NODES.adopt, after_insert=adopt.note_links)],
    diagnostics=[Check("switches", explain.switches)],
)

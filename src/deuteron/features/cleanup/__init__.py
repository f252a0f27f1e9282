"""Deleting many resources at once: a network with its ports, or all that a project has left."""

from deuteron.core.diagnostics.extension_points import Check
from deuteron.core.feature import Feature
from deuteron.core.resources.extensions import Extension
from deuteron.features.cleanup import cascade, orphans, purging

FEATURE = Feature(
    extensions=[
        Extension(
            "network-cascade-delete",
            "Network Cascade Deletion Extension",
            "A network can be deleted together with its ports",
        )
    ],
    hooks=[cascade.CASCADE, *purging.HOOKS],
    diagnostics=[Check("projects", orphans.check)],
)

"""A project's first network and router, made when Nova asks for "any network"."""

from deuteron.core.adoption.importer import Adopter
from deuteron.core.config.plugins import Plugin
from deuteron.core.feature import Feature
from deuteron.features.auto_allocation import adopt, api, policy

FEATURE = Feature(
    plugins=[Plugin(["auto_allocate"])],
    extensions=api.EXTENSIONS,
    endpoints=api.ENDPOINTS,
    policy=[policy.RULES],
    adoption=[Adopter(adopt.translate)],
)

"""Metering labels, whose rules choose the gateway traffic that is reported on the bus."""

from deuteron.core.adoption.importer import Adopter
from deuteron.core.feature import Feature
from deuteron.features.metering import adopt, api, load, policy, reports
from deuteron.features.traffic.extension_points import TrafficListener
from deuteron.features.traffic.options import METERING_PLUGIN

FEATURE = Feature(
    plugins=[METERING_PLUGIN],
    extensions=api.EXTENSIONS,
    resources=[api.LABELS, api.RULES],
    policy=[policy.RULES],
    hooks=[TrafficListener(reports.post)],
    contributions=load.CONTRIBUTIONS,
    triggers=load.TRIGGERS,
    adoption=[Adopter(adopt.translate)],
)

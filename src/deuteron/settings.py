"""Reads the server's settings, with the options of all features."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from deuteron.core.config.load import server_settings
from deuteron.core.config.settings import ServerSettings
from deuteron.features.qos.options import PLACEMENT_PLUGIN
from deuteron.registry import REGISTRY


def read_settings(sources: Sequence[Path]) -> ServerSettings:
    settings = server_settings(sources, REGISTRY)
    if PLACEMENT_PLUGIN in settings.plugins and settings.integrations.placement_api is None:
        notice = "Placement will not hear about bandwidth: [placement] has no auth_type"
        return replace(settings, notices=(notice, *settings.notices))
    return settings

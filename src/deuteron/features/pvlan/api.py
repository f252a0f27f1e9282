import re

from deuteron.core.resources import values as v
from deuteron.core.resources.declaration import ALWAYS, ExtraFields, Field
from deuteron.core.resources.extensions import Extension
from deuteron.features.networks.api import NETWORKS
from deuteron.features.ports.api import PORTS
from deuteron.features.pvlan.options import PVLAN_PLUGIN


def _community(name: str) -> str:
    # It becomes part of a name in OVN's matches.
    if not re.fullmatch(r"[a-zA-Z_.][a-zA-Z_.0-9]{0,231}", name):
        raise v.Invalid(f"'{name}' is not a valid input")
    return name


_OF_PORTS = (
    Field(
        "pvlan_type",
        v.optional(v.one_of("isolated", "promiscuous", "community")),
        ALWAYS,
        plugin=PVLAN_PLUGIN,
    ),
    Field(
        "pvlan_community", v.optional(v.refined(v.TEXT, _community)), ALWAYS, plugin=PVLAN_PLUGIN
    ),
)

EXTRA_FIELDS = (
    ExtraFields(NETWORKS, [Field("pvlan", v.BOOLEAN, ALWAYS, False, plugin=PVLAN_PLUGIN)]),
    ExtraFields(PORTS, _OF_PORTS),
)

EXTENSIONS = (Extension("pvlan", "Private VLAN", "Isolated and community ports", PVLAN_PLUGIN),)

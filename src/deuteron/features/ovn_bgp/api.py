from deuteron.core.resources import values as v
from deuteron.core.resources.declaration import ExtraFields, Field, Write
from deuteron.core.resources.extensions import Extension
from deuteron.features.ovn_bgp.options import OVN_BGP_PLUGIN
from deuteron.features.ovn_bgp.ovn import DYNAMIC_ROUTING
from deuteron.features.subnets.api import SUBNETS

EXTRA_FIELDS = (
    ExtraFields(SUBNETS, [Field("leak_routes", v.BOOLEAN, Write.ON_UPDATE, plugin=OVN_BGP_PLUGIN)]),
)

EXTENSIONS = (
    Extension(
        "ovn-bgp",
        "OVN BGP",
        "A project's subnet can be advertised over BGP",
        OVN_BGP_PLUGIN,
        DYNAMIC_ROUTING,
    ),
)

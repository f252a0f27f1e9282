import sqlalchemy as sa

from deuteron.core.resources import values as v
from deuteron.core.resources.declaration import ON_CREATE, ExtraFields, Field
from deuteron.core.resources.extensions import Extension
from deuteron.features.evpn.ovn import EVPN_ROUTING
from deuteron.features.evpn.service import EVPN_PLUGIN
from deuteron.features.evpn.tables import LARGEST_VNI, EvpnRouter
from deuteron.features.routers.api import ROUTERS
from deuteron.features.routers.tables import Router

_VNI = sa.select(EvpnRouter.vni).where(EvpnRouter.router_id == Router.id).scalar_subquery()

EXTRA_FIELDS = (
    ExtraFields(
        ROUTERS,
        [Field("evpn_vni", v.between(0, LARGEST_VNI), ON_CREATE, source=_VNI, plugin=EVPN_PLUGIN)],
    ),
)

EXTENSIONS = (
    Extension("evpn", "EVPN", "A router can belong to a layer 3 VNI", EVPN_PLUGIN, EVPN_ROUTING),
)

import sqlalchemy as sa

from deuteron.core.resources import records
from deuteron.core.resources import values as v
from deuteron.core.resources.declaration import (
    ALWAYS,
    ON_CREATE,
    REQUIRED,
    ExtraFields,
    Field,
    Resource,
)
from deuteron.core.resources.extensions import Extension
from deuteron.core.resources.standard import standard
from deuteron.features.networks.api import NETWORKS
from deuteron.features.networks.options import SEGMENTS_PLUGIN
from deuteron.features.networks.tables import NETWORK, SEGMENT, Network
from deuteron.features.ports.api import PORTS
from deuteron.features.routed_networks import service
from deuteron.features.subnets.api import SUBNETS
from deuteron.features.subnets.tables import Subnet

SEGMENTS = Resource(
    SEGMENT,
    "segments",
    "segments",
    (
        *standard(SEGMENT, shows_owner=False),
        Field("network_id", v.UUID, ON_CREATE, REQUIRED),
        Field("network_type", v.text(32), ON_CREATE, REQUIRED),
        Field("physical_network", v.optional(v.text(64)), ON_CREATE),
        Field("segmentation_id", v.optional(v.INTEGER), ON_CREATE),
        Field("name", v.optional(v.NAME), ALWAYS, None),
    ),
    create=service.create,
    update=lambda ctx, segment, values: records.update(ctx, SEGMENT, segment, values),
    delete=service.delete,
    lock_first=lambda ctx, id_, _values: records.lock_parent(ctx, SEGMENT, id_, NETWORK),
    plugin=SEGMENTS_PLUGIN,
)


_IS_ROUTED = sa.exists().where(Subnet.network_id == Network.id, Subnet.segment_id.is_not(None))
_IP_ALLOCATION = v.one_of("immediate", "deferred", "none")

EXTRA_FIELDS = (
    ExtraFields(
        NETWORKS, [Field("l2_adjacency", v.BOOLEAN, source=~_IS_ROUTED, plugin=SEGMENTS_PLUGIN)]
    ),
    ExtraFields(
        SUBNETS, [Field("segment_id", v.optional(v.UUID), ALWAYS, None, plugin=SEGMENTS_PLUGIN)]
    ),
    ExtraFields(PORTS, [Field("ip_allocation", _IP_ALLOCATION, plugin=SEGMENTS_PLUGIN)]),
)

EXTENSIONS = (
    Extension("segment", "Segment", "Routed networks", SEGMENTS_PLUGIN),
    Extension("ip_allocation", "IP Allocation", "Addresses may wait for a host", SEGMENTS_PLUGIN),
    Extension("l2_adjacency", "L2 Adjacency", "Whether a network is routed", SEGMENTS_PLUGIN),
    Extension(
        "segments-peer-subnet-host-routes",
        "Segments peer-subnet host routes",
        "To other segments",
        SEGMENTS_PLUGIN,
    ),
    Extension(
        "standard-attr-segment",
        "Standard Attribute Segment Extension",
        "Revisions and times",
        SEGMENTS_PLUGIN,
    ),
    Extension(
        "subnet-segmentid-writable",
        "Subnet SegmentID (writable)",
        "A network can become routed",
        SEGMENTS_PLUGIN,
    ),
)

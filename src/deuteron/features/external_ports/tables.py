from deuteron.core.db.rows import Column, IdentifiedRow, json_list, reference
from deuteron.features.ids import NetworkId


class InheritedChassis(IdentifiedRow, table="inherited_chassis"):
    """For a network or an external port: the chassis that Neutron had chosen for it, best first."""

    network_id: Column[NetworkId] = reference("networks", cascade=True, index=True)
    chassis: Column[list[str]] = json_list()

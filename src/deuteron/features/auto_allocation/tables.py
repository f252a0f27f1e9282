from deuteron.core.db.rows import ID, NAME, Column, TableRow, column, reference
from deuteron.features.ids import NetworkId, RouterId


class Topology(TableRow, table="topologies"):
    project_id: Column[str] = column(NAME, primary_key=True)
    network_id: Column[NetworkId] = reference("networks", cascade=True, index=True)
    router_id: Column[RouterId] = column(ID)

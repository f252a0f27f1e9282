from collections.abc import Sequence
from typing import Any

from deuteron.core.adoption.importer import Importer
from deuteron.features.auto_allocation.tables import Topology
from deuteron.features.networks.tables import Network
from deuteron.features.routers.tables import Router


def translate(importer: Importer) -> None:
    """Asking Neutron for a project's would make one, so they are known by their names."""
    networks = _newest_named(importer.rows(Network), "auto_allocated_network")
    routers = _newest_named(importer.rows(Router), "auto_allocated_router")
    for id_ in networks.keys() & routers.keys():
        importer.add(Topology(project_id=id_, network_id=networks[id_], router_id=routers[id_]))


def _newest_named(rows: Sequence[Network | Router], name: str) -> dict[str, Any]:
    """By project."""
    in_order = sorted(rows, key=lambda row: row.created_at)
    return {row.project_id: row.id for row in in_order if row.name == name}

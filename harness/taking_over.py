"""Makes a lab's running server stand in for a Neutron that is about to be adopted."""

import shutil

from deuteron.core.ovn.endpoints import NORTHBOUND
from deuteron.lab.server import merged
from harness import northbound

_OUR_KEYS = [["external_ids", "delete", ["set", ["deuteron:generation", "deuteron:database"]]]]


def as_neutron(lab, empty_database):
    """It goes on answering, without OVN. Returns the options of the server that is to take over."""
    config = lab.server.config
    # This gives the caller's project its default group.
    lab.api.get("security-groups")
    lab.server.kill()
    lab.start_server(merged(config, {"ovn": {"ovn_nb_connection": f"unix:{lab.home}/nowhere"}}))
    tables = (*northbound.TABLES, "NB_Global")
    edits = (
        {"op": "mutate", "table": name, "where": [], "mutations": _OUR_KEYS} for name in tables
    )
    northbound.transact(lab.ovn, lab.central.nb.remote, NORTHBOUND, *edits)
    # Every row gets a new UUID, as Neutron's have.
    northbound.restore(lab, northbound.backup(lab))
    shutil.copy(empty_database, database := lab.home / "new.db")
    return merged(config, {"database": {"connection": f"sqlite:///{database}"}})

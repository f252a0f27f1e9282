"""The work of an allocation, as each database counts it."""

from contextlib import closing
from ipaddress import ip_network

from deuteron.core.db.engines import create_engine
from deuteron.core.db.executor import Executor
from deuteron.core.db.pipeline import Connection, Statement
from deuteron.core.db.tables import NamedLock
from deuteron.core.db.transaction import Tx
from deuteron.features.dhcp.load import SUBNET_ROWS
from deuteron.features.subnets import ipam
from deuteron.features.subnets.tables import FreeRange, PortAddress, Subnet

USED = 5000
ROWS_READ = {
    "mysql": "SHOW SESSION STATUS LIKE 'Handler_read%%'",
    "postgresql": "SELECT relname, seq_tup_read + coalesce(idx_tup_fetch, 0)"
    " FROM pg_stat_xact_user_tables WHERE relname IN ('free_ranges', 'port_addresses')",
}


def work_of(tx, line, action):
    """Rows read or, on SQLite, hundreds of instructions. A scan takes one for every 20 rows."""
    ticks = []

    def so_far():
        # A query sends the writes that wait.
        tx.count(NamedLock.table.delete().where(NamedLock.name == ""))
        if line.dialect.name == "sqlite":
            line._driver.set_progress_handler(lambda: ticks.append(1), 10)
            return len(ticks) / 10
        line.send([queued := Statement(ROWS_READ[line.dialect.name])])
        return sum(int(count) for _, count in queued.rows)

    before = so_far()
    action()
    return so_far() - before


def test_allocating_and_loading_a_fragmented_64_read_a_handful_of_rows(lab, project):
    network, prefix = project.network("fd00::/64"), ip_network("fd00::/64")
    port, other = project.port(network, fixed_ips=[]), project.network("10.0.0.0/24")
    engine = create_engine(lab.server.config["database"]["connection"], writes=True)
    # Never committed.
    with closing(Connection(engine)) as line:
        line.begin()
        tx = Tx(Executor(line))
        (subnet,) = tx.select(Subnet.id, network["subnets"])
        # A solid block, and then every other address.
        numbers = [*range(1, USED), *range(USED + 1, 3 * USED, 2)]
        taken = {row.ip_address for row in tx.select(PortAddress.subnet_id, [subnet.id])}
        row = {"subnet_id": subnet.id, "port_id": port["id"]}
        wanted = {str(prefix[number]) for number in numbers} - taken
        tx.insert(*(PortAddress(**row, ip_address=address) for address in wanted))
        ipam.set_pools(tx, subnet.id, subnet.allocation_pools)

        tx.select(FreeRange.subnet_id, [subnet.id])

        def allocate():
            assert ipam.assign_any(tx, subnet, port["id"]) == str(prefix[USED])
            ipam.assign(tx, subnet, port["id"], str(prefix[2 * USED]))
            ipam.assign(tx, subnet, port["id"], str(prefix[2**63]))
            ipam.release(tx, subnet, str(prefix[2 * USED + 3]))

        assert 0 < work_of(tx, line, allocate) < USED / 50
        ids = [subnet.id, *other["subnets"]]
        assert 0 < work_of(tx, line, lambda: SUBNET_ROWS.load(tx, ids)) < USED / 50
    engine.dispose()

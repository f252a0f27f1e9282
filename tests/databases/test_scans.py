"""The work of an allocation, as each database counts it."""

from contextlib import closing
from ipaddress import ip_network

from deuteron.ovn.loaders import switching
from deuteron.resources.subnets import ipam
from deuteron.store import tables
from deuteron.store.engines import create_engine
from deuteron.store.transaction import Tx
from deuteron.store.trips import Errand, Line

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
        line.send(tx.unsent())
        if line.dialect.name == "sqlite":
            line._driver.set_progress_handler(lambda: ticks.append(1), 10)
            return len(ticks) / 10
        line.send([errand := Errand(ROWS_READ[line.dialect.name])])
        return sum(int(count) for _, count in errand.rows)

    before = so_far()
    action()
    return so_far() - before


def test_allocating_and_loading_a_fragmented_64_read_a_handful_of_rows(lab, project):
    network, prefix = project.network("fd00::/64"), ip_network("fd00::/64")
    port, other = project.port(network, fixed_ips=[]), project.network("10.0.0.0/24")
    engine = create_engine(lab.server.config["database"]["connection"], writes=True)
    # Never committed.
    with closing(Line(engine)) as line:
        line.begin()
        tx = Tx(line)
        (subnet,) = tx.select(tables.subnets.c.id, network["subnets"])
        # A solid block, and then every other address.
        numbers = [*range(1, USED), *range(USED + 1, 3 * USED, 2)]
        taken = {
            row.ip_address for row in tx.select(tables.port_addresses.c.subnet_id, [subnet.id])
        }
        row = {"subnet_id": subnet.id, "port_id": port["id"]}
        wanted = {str(prefix[number]) for number in numbers} - taken
        tx.insert(tables.port_addresses, *({**row, "ip_address": address} for address in wanted))
        ipam.set_pools(tx, subnet.id, subnet.allocation_pools)

        def allocate():
            assert ipam.assign_any(tx, subnet, port["id"]) == str(prefix[USED])
            ipam.assign(tx, subnet, port["id"], str(prefix[2 * USED]))
            ipam.assign(tx, subnet, port["id"], str(prefix[2**63]))
            ipam.release(tx, subnet, str(prefix[2 * USED + 3]))

        assert 0 < work_of(tx, line, allocate) < USED / 50
        ids = [subnet.id, *other["subnets"]]
        assert 0 < work_of(tx, line, lambda: switching.load_subnets(tx, ids)) < USED / 50
    engine.dispose()

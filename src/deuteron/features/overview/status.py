"""The work that waits, and the workers that do it."""

from collections import defaultdict

from deuteron.core import backlog_stats
from deuteron.core.cluster import presence
from deuteron.core.cluster.roles import Role
from deuteron.core.db.tables import Node
from deuteron.core.json import Json
from deuteron.core.resources.context import Context


def shown(ctx: Context) -> Json:
    stats = backlog_stats.read(ctx.tx)
    # One process can be both an API worker and an OVN worker.
    processes: dict[tuple[str, int], list[Node]] = defaultdict(list)
    for node in presence.living_nodes(ctx.tx):
        processes[node.host, node.pid].append(node)
    return {
        "status": {
            "pending": stats.pending._asdict(),
            "frozen": stats.frozen,
            "outbox": {name: backlog._asdict() for name, backlog in stats.outbox.items()},
            "workers": [
                _worker(host, pid, [label for node in nodes for label in node.roles])
                for (host, pid), nodes in processes.items()
            ],
        }
    }


def _worker(host: str, pid: int, labels: list[str]) -> Json:
    roles = [role.value for role in Role if role in labels]
    return {
        "host": host,
        "pid": pid,
        "roles": roles,
        "reaches_ovn": bool(roles) or presence.CONNECTED in labels,
        "release": presence.release(labels),
        "projection_version": presence.projection_version(labels),
    }

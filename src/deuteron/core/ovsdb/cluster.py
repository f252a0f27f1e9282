"""Decides from a server's own `_Server` database whether it is fit to be used. No I/O."""

from deuteron.core.ovsdb.replica import Replica, Row

DATABASE = "_Server"
CLUSTERED, RELAY = "clustered", "relay"


def server_replica() -> Replica:
    return Replica({"Database": ("name", "model", "connected", "leader", "cid", "index")})


def row_of(server: Replica, database: str) -> Row | None:
    return next(
        (row for row in server.tables["Database"].values() if row["name"] == database), None
    )


class Progress:
    """How far we have seen a cluster get, so that we never go back to a server that lags."""

    def __init__(self, database: str, *, leader_only: bool) -> None:
        self._database = database
        self._leader_only = leader_only
        self._cluster: str | None = None
        self._index = 0

    def objection(self, server: Replica) -> str | None:
        if (row := row_of(server, self._database)) is None:
            return f"it does not serve {self._database}"
        if not row["connected"]:
            return "it is cut off from its cluster"
        if self._leader_only and row["model"] == RELAY:
            return "it is a relay, and so cannot be the leader"
        if row["model"] != CLUSTERED:
            return None
        if self._leader_only and not row["leader"]:
            return "it is not the leader"
        return self._advance(row)

    def _advance(self, row: Row) -> str | None:
        # A rebuilt cluster counts from the start again, and a leader is right by definition.
        if row["cid"] == self._cluster and (row["index"] or 0) < self._index and not row["leader"]:
            return "it lags behind what we have seen"
        self._cluster, self._index = row["cid"], row["index"] or 0
        return None

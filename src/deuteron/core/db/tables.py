"""The tables that belong to no feature."""

from typing import Any

import sqlalchemy as sa

from deuteron.core.db.rows import (
    ID,
    NAME,
    WORD,
    Column,
    IdentifiedRow,
    TableRow,
    column,
    json_list,
    json_object,
)
from deuteron.core.json import Json
from deuteron.store.columns import SERIAL, text


class QuotaUsage(TableRow, table="quotas"):
    project_id: Column[str] = column(NAME, primary_key=True)
    resource: Column[str] = column(WORD, primary_key=True)
    used: Column[int] = column(sa.BigInteger)
    # Null: the configured default.
    own_limit: Column[int | None] = column(sa.BigInteger, null=True)


class NamedLock(TableRow, table="locks"):
    name: Column[str] = column(NAME, primary_key=True)
    lock_version: Column[int] = column(sa.BigInteger, stored_as="turn")


class KeyGeneration(TableRow, table="generations"):
    """One row for each key, kept after its resource is gone."""

    name: Column[str] = column(text(128), primary_key=True)
    wanted: Column[int] = column(sa.BigInteger)
    applied: Column[int] = column(sa.BigInteger)
    applied_at: Column[float | None] = column(sa.Double, null=True)
    # Null exactly when `applied` has caught up.
    pending_since: Column[float | None] = column(sa.Double, null=True, index=True)
    # Since when it has been a tombstone.
    gone_since: Column[float | None] = column(sa.Double, null=True, index=True)
    # Since when NB has been known to hold a later state of it than SQL does.
    frozen_since: Column[float | None] = column(sa.Double, null=True, index=True)


class DatabaseIdentity(IdentifiedRow, table="lineage"):
    """One row. See `reconcile/restore_guard.py`."""

    clock: Column[int] = column(sa.BigInteger)
    examined: Column[str | None] = column(NAME, null=True)
    # What NB held when the cloud was adopted.
    inheritance: Column[Json | None] = column(sa.JSON, null=True)


class AdoptedResource(TableRow, table="adopted"):
    """Each resource as it was adopted, for `adopt --changes`."""

    collection: Column[str] = column(WORD, primary_key=True)
    id: Column[str] = column(NAME, primary_key=True)
    name: Column[str] = column(NAME)
    digests: Column[dict[str, str]] = json_object()


class Node(IdentifiedRow, table="nodes"):
    """A running worker. See `cluster/presence.py`."""

    host: Column[str] = column(NAME)
    pid: Column[int] = column(sa.Integer)
    roles: Column[list[str]] = json_list()
    beat_at: Column[float] = column(sa.Double)


class Job(IdentifiedRow, table="jobs"):
    """See `cluster/jobs.py`."""

    # Which workers may take it.
    label: Column[str] = column(WORD)
    request: Column[Json] = json_object()
    created_at: Column[float] = column(sa.Double)
    worker: Column[str | None] = column(ID, null=True)
    progress: Column[list[Any]] = json_list()
    outcome: Column[Json | None] = column(sa.JSON, null=True)


class OutboxMessage(TableRow, table="outbox"):
    id: Column[int] = column(SERIAL, primary_key=True, autoincrement=True)
    # The service that it is for.
    recipient: Column[str] = column(WORD, stored_as="peer")
    # Messages with the same subject leave in order.
    subject: Column[str] = column(NAME, index=True)
    body: Column[Json] = json_object()
    created_at: Column[float] = column(sa.Double)
    attempts: Column[int] = column(sa.Integer)
    # The end of a sender's lease, or of the pause after a failure.
    held_until: Column[float] = column(sa.Double)
    holder: Column[str | None] = column(ID, null=True, index=True)


class IdempotencyKey(TableRow, table="idempotency_keys"):
    """See `api/idempotency.py`."""

    # Digests: of the caller and the key, and of the request.
    id: Column[str] = column(WORD, primary_key=True)
    request: Column[str] = column(WORD)
    created_at: Column[float] = column(sa.Double, index=True)
    reply: Column[Json] = json_object()
    # The keys whose NB rows the create has changed.
    marked: Column[list[str]] = json_list()


class SharedSettings(TableRow, table="published_settings"):
    """See `reconcile/shared_settings.py`."""

    name: Column[str] = column(WORD, primary_key=True)
    projection_version: Column[int] = column(sa.Integer)
    saved_at: Column[float] = column(sa.Double)
    body: Column[Json] = json_object()

"""Finds the projects that have resources here, and that Keystone no longer has."""

from collections import Counter
from typing import TYPE_CHECKING
from urllib.parse import quote

import sqlalchemy as sa

from deuteron.core.findings import Finding, ok, skipped, warning
from deuteron.core.resources import purge
from deuteron.core.resources.context import Context
from deuteron.core.text import listed

if TYPE_CHECKING:
    from keystoneauth1.adapter import Adapter

# Each costs a request to Keystone.
_MOST_CONFIRMED = 50


def check(ctx: Context) -> Finding:
    if ctx.settings.token_filter is None:
        return skipped("there is no Keystone to ask")
    # Imported here because it is slow, and a cloud without Keystone does without it.
    from keystoneauth1 import exceptions

    owners = _count_resources(ctx)
    try:
        gone, unasked = _deleted(ctx.settings.token_filter.identity_api, owners)
    except exceptions.Forbidden:
        return skipped("Keystone does not let the user of [keystone_authtoken] read projects")
    except (exceptions.ClientException, ValueError, KeyError) as error:
        advice = "Check Keystone, and the options in [keystone_authtoken]."
        return warning("keystone_away", f"Keystone cannot list its projects: {error}", advice)
    rest = f"; {unasked} more are not in Keystone's list, and were not looked up" if unasked else ""
    if not gone:
        return ok(f"Keystone has {len(owners) - unasked} project(s) with resources{rest}")
    named = listed((f"{id_} with {owners[id_]} resource(s)" for id_ in gone), _MOST_CONFIRMED)
    advice = "See what each has left with `deuteron purge PROJECT --dry-run`, and then purge it."
    return warning("orphaned_resources", f"deleted in Keystone: {named}{rest}", advice)


def _count_resources(ctx: Context) -> Counter[str]:
    counts = Counter[str]()
    for table in {kind.table for kind in purge.owned_kinds(ctx.settings.registry)}:
        query = sa.select(table.c.project_id, sa.func.count()).group_by(table.c.project_id)
        counts.update({owner: count for owner, count in ctx.tx.all(query) if owner})
    return counts


def _deleted(keystone: "Adapter", owners: Counter[str]) -> tuple[list[str], int]:
    """With the largest first, and how many more there may be.

    A list may be cut short, or limited to a domain. So only a 404 counts as deleted.
    """
    from keystoneauth1 import exceptions

    version = {"version": (3, 0)}
    projects = keystone.get("/projects", endpoint_filter=version).json()["projects"]
    known = {project["id"] for project in projects}
    missing, gone = [id_ for id_, _ in owners.most_common() if id_ not in known], []
    for id_ in missing[:_MOST_CONFIRMED]:
        try:
            keystone.get(f"/projects/{quote(id_, safe='')}", endpoint_filter=version)
        except exceptions.NotFound:
            gone.append(id_)
    return gone, len(missing[_MOST_CONFIRMED:])

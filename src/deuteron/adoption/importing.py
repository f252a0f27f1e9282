"""Fills an empty database with Neutron's resources, and with all that follows from them."""

from collections.abc import Mapping

import sqlalchemy as sa

from deuteron.adoption.inventory import CARRIED, QUOTAS
from deuteron.core.adoption.importer import Adopter, Importer
from deuteron.core.db.tables import QuotaUsage
from deuteron.core.reconcile import shared_settings
from deuteron.core.resources.context import Context
from deuteron.core.resources.usage import counted_quotas
from deuteron.features.security_groups.tables import RuleTemplate
from deuteron.features.security_groups.templates import RULE_TEMPLATES


def fill(ctx: Context, importer: Importer, default_quotas: Mapping[str, int]) -> bool:
    """False if the tables could not take it."""
    adopters = ctx.registered(Adopter)
    for adopter in adopters:
        adopter.translate(importer)
    for adopter in adopters:
        adopter.complete(importer)
    _translate_quotas(importer, default_quotas)
    known = len(importer.report.obstacles)
    importer.check()
    if len(importer.report.obstacles) > known:
        return False
    if RULE_TEMPLATES.collection in importer.cloud:
        ctx.tx.run(RuleTemplate.table.delete())
    importer.insert(ctx.tx)
    for adopter in adopters:
        adopter.after_insert(ctx, importer)
    _count_usage(ctx)
    shared_settings.publish(ctx.tx, ctx.settings.rows, ctx.settings.saved_at)
    return True


def _translate_quotas(importer: Importer, theirs: Mapping[str, int]) -> None:
    """Neutron does not say which limits were set, so one that equals the default follows it."""
    defaults = importer.settings.quotas
    for name in sorted(theirs.keys() & defaults.keys()):
        if theirs[name] != defaults[name]:
            reason = (
                f"the default is {theirs[name]} in Neutron, and {defaults[name]} in [quotas]; "
                "does Neutron read a file that is not named here?"
            )
            importer.report.lose(f"{QUOTAS}.{name}", reason)
    for limits in importer.cloud[QUOTAS].values():
        known = {name: limit for name, limit in limits.items() if name in defaults}
        own = {name: limit for name, limit in known.items() if limit != defaults[name]}
        for name, limit in (own or known).items():
            importer.add(
                QuotaUsage(project_id=limits["project_id"], resource=name, own_limit=limit)
            )


def _count_usage(ctx: Context) -> None:
    for kind in (resource.kind for resource in CARRIED.values()):
        if kind.name in ctx.settings.quotas.keys() - counted_quotas(ctx.settings.registry):
            owner = kind.table.c.project_id
            for project_id, used in ctx.tx.all(sa.select(owner, sa.func.count()).group_by(owner)):
                ctx.tx.add_to(
                    QuotaUsage.used,
                    QuotaUsage(project_id=project_id, resource=kind.name, used=used),
                )

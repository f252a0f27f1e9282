"""The parts that a feature can have. Each type's own module describes it."""

import dataclasses
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from deuteron.core.adoption.importer import Adopter
from deuteron.core.config.feature_options import Options, Quota
from deuteron.core.config.plugins import Plugin
from deuteron.core.diagnostics.extension_points import Check, Dependency, Explainer, NorthboundCheck
from deuteron.core.ovn.ownership import NbIndex, Owned
from deuteron.core.policy.defaults import PolicyRules
from deuteron.core.reconcile.fanout import Trigger
from deuteron.core.reconcile.projection import Contribution, Derivation, Projection
from deuteron.core.registry import Registry
from deuteron.core.resources.declaration import ExtraFields, Resource
from deuteron.core.resources.endpoint import Endpoint
from deuteron.core.resources.extensions import Extension
from deuteron.core.worker_loops import Observer, Sender


@dataclass(frozen=True, kw_only=True)
class Feature:
    # Config files.
    plugins: Sequence[Plugin] = ()
    options: Sequence[Options[Any]] = ()
    quotas: Sequence[Quota] = ()
    # The API.
    extensions: Sequence[Extension] = ()
    resources: Sequence[Resource[Any, Any]] = ()
    extra_fields: Sequence[ExtraFields] = ()
    endpoints: Sequence[Endpoint] = ()
    policy: Sequence[PolicyRules] = ()
    # For the extension points of `core` and of base features, such as `Lifecycle`.
    hooks: Sequence[object] = ()
    # Northbound rows.
    projections: Sequence[Projection[Any]] = ()
    contributions: Sequence[Contribution[Any, Any] | Derivation[Any]] = ()
    triggers: Sequence[Trigger[Any]] = ()
    ownership: Sequence[Owned | NbIndex[Any]] = ()
    # Loops that run in the workers.
    loops: Sequence[Observer | Sender] = ()
    # The operator's commands.
    adoption: Sequence[Adopter] = ()
    diagnostics: Sequence[Explainer[Any] | Dependency[Any] | Check | NorthboundCheck] = ()


def registry_of(features: Iterable[Feature]) -> Registry:
    return Registry(
        part
        for feature in features
        for field in dataclasses.fields(feature)
        for part in getattr(feature, field.name)
    )

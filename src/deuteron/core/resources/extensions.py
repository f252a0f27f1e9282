"""The API extensions that are advertised. A feature lists one once it works."""

from collections.abc import Collection
from typing import NamedTuple

from deuteron.core.config.plugins import Plugin
from deuteron.core.ovn.capabilities import Capability
from deuteron.core.ovsdb.schema import Schema
from deuteron.core.registry import Registry


class Extension(NamedTuple):
    alias: str
    name: str
    description: str
    plugin: Plugin | None = None
    needs: Capability | None = None


_OF_THE_CORE = (
    Extension("empty-string-filtering", "Empty String Filtering", "Filters match empty values too"),
    Extension("filter-validation", "Filter parameters validation", "Unknown filters are refused"),
    Extension("pagination", "Pagination support", "Lists come in pages"),
    Extension("project-id", "project_id field enabled", "project_id stands beside tenant_id"),
    Extension(
        "quota-check-limit", "Quota engine limit check", "A limit below the usage is refused"
    ),
    Extension(
        "quota-check-limit-default", "Quota engine limit check by default", "Unless it is forced"
    ),
    Extension("quota_details", "Quota details management support", "Usage beside each limit"),
    Extension("quotas", "Quota management support", "Limits for each project"),
    Extension(
        "revision-if-match", "If-Match constraints based on revision_number", "Conditional writes"
    ),
    Extension("sorting", "Sorting support", "Lists can be sorted"),
    Extension(
        "standard-attr-description", "standard-attr-description", "Resources have a description"
    ),
    Extension(
        "standard-attr-revisions", "Resource revision numbers", "Resources count their changes"
    ),
    Extension(
        "standard-attr-tag",
        "Tag support for resources with standard attribute",
        "Tags and their filters",
    ),
    Extension(
        "standard-attr-timestamp", "Resource timestamps", "When a resource was made and changed"
    ),
    Extension("tag-creation", "Tag creation extension", "Tags can be added in bulk"),
)


def advertised(
    registry: Registry, plugins: Collection[Plugin], nb_schema: Schema
) -> dict[str, Extension]:
    every = sorted((*_OF_THE_CORE, *registry.all(Extension)), key=lambda each: each.alias)
    chosen = (each for each in every if each.plugin in (None, *plugins))
    return {each.alias: each for each in chosen if not each.needs or each.needs.is_in(nb_schema)}

"""What one caller may do under one rulebook."""

from collections.abc import Awaitable, Callable, Iterable, Iterator, Mapping
from functools import lru_cache, partial
from typing import Any, TypeVar

from deuteron.core.errors import Forbidden, NotFound
from deuteron.core.json import Json
from deuteron.core.policy import remote
from deuteron.core.policy.conditions import Condition, Remote, holds, locally, of_the_viewer
from deuteron.core.policy.identity import Identity
from deuteron.core.policy.rulebook import Rulebook
from deuteron.core.policy.targets import Target, as_sql
from deuteron.core.registry import Registry
from deuteron.core.resources import reading
from deuteron.core.resources.context import Caller, Context
from deuteron.core.resources.declaration import AnyResource
from deuteron.core.resources.reading import Visibility

T = TypeVar("T")


class Authority:
    """Shared by a caller's requests, unless it has `answers`, which are about one request."""

    def __init__(
        self, rulebook: Rulebook, identity: Identity, answers: remote.Answers | None = None
    ) -> None:
        self._rulebook = rulebook
        self._answers = answers
        self._credentials = credentials = identity._asdict()
        self._conditions: dict[str, Condition] = {}
        self._visibilities: dict[tuple[AnyResource, bool], Visibility] = {}
        about_the_caller = dict(credentials)

        def is_a(name: str) -> bool:
            # These rules may ask for the caller's own project or user, as its own target.
            condition = rulebook.condition(name, credentials)
            ask = partial(self._ask, name, lambda: about_the_caller)
            return holds(condition, lambda test: credentials.get(test.field), ask)

        is_admin = credentials["is_admin"] = is_a("context_is_admin")
        is_service = is_a("service_api") or is_a("context_is_advsvc")
        sees_all = is_admin or is_service or is_a("context_with_global_access")
        self.caller = Caller(
            identity.project_id,
            is_admin,
            sees_all,
            identity.user_id,
            identity.user_name,
            identity.project_name,
        )
        self.may_act_for_others = is_admin or is_service or is_a("context_can_set_project_id")

    def condition(self, rule: str) -> Condition:
        if rule not in self._conditions:
            self._conditions[rule] = self._rulebook.condition(rule, self._credentials)
        return self._conditions[rule]

    def allows(self, rule: str, target: Mapping[str, Any]) -> bool:
        ask = partial(self._ask, rule, lambda: target)
        return holds(self.condition(rule), lambda test: target.get(test.field), ask)

    def _ask(self, rule: str, target: Callable[[], Mapping[str, Any]], check: Remote) -> bool:
        assert self._answers
        credentials = {**self._credentials, "tenant_id": self._credentials["project_id"]}
        return self._answers.to(remote.question(check.url, rule, target(), credentials))

    async def with_answers(self, attempt: Callable[[], Awaitable[T]]) -> T:
        """Runs it again once any remote check that it meets has been answered."""
        return await (self._answers.run(attempt) if self._answers else attempt())

    def ask_ahead(self, checks: Iterable[Callable[[], object]]) -> None:
        if self._answers:
            remote.ask_together(checks)

    def require(self, rule: str, target: Mapping[str, Any]) -> None:
        if not self.allows(rule, target):
            raise _refusal([rule])

    def visibility(self, resource: AnyResource, *, is_screened: bool = False) -> Visibility:
        """SQL cannot make remote checks. They count as failed, unless `screen` will make them."""
        if (resource, is_screened) not in self._visibilities:
            rows, *shown = (
                of_the_viewer(
                    locally(self.condition(rule), at_best=is_screened), self.caller.project_id
                )
                for rule in (resource.rule("get"), *self._field_rules(resource).values())
            )
            fields = tuple(zip(self._field_rules(resource), shown, strict=True))
            self._visibilities[resource, is_screened] = _visibility(
                self._rulebook.registry, resource, rows, fields
            )
        return self._visibilities[resource, is_screened]

    def _field_rules(self, resource: AnyResource) -> dict[str, str]:
        rules = {name: f"{resource.rule('get')}:{name}" for name in resource.fields}
        return {name: rule for name, rule in rules.items() if rule in self._rulebook}

    def _is_remote(self, rule: str) -> bool:
        condition = self.condition(rule)
        return locally(condition, at_best=True) != locally(condition, at_best=False)

    def screen(
        self, ctx: Context, resource: AnyResource, items: dict[str, Json]
    ) -> dict[str, Json]:
        """Of the items by id, what remote checks let the caller see."""
        if not self._answers:
            return items
        rules = {"": resource.rule("get"), **self._field_rules(resource)}
        rules = {name: rule for name, rule in rules.items() if self._is_remote(rule)}
        targets = {id_: Target(ctx, resource, id_, {}) for id_ in items}
        self.ask_ahead(
            partial(self._all_hold, [rule], target)
            for target in targets.values()
            for rule in rules.values()
        )
        refused = {
            id_: {name for name, rule in rules.items() if not self._all_hold([rule], target)}
            for id_, target in targets.items()
        }
        return {
            id_: {name: value for name, value in item.items() if name not in refused[id_]}
            for id_, item in items.items()
            if "" not in refused[id_]
        }

    def check_query(self, resource: AnyResource, query: reading.Query) -> None:
        """Filtering or sorting by a hidden field would give its values away."""
        visibility, rule = self.visibility(resource), resource.rule("get")
        # Services rely on such filters, and whoever sees no rows learns nothing.
        if self.caller.sees_all or self.condition(rule) is False:
            return
        names = [*query.filters, *(name for name, _ in query.order)]
        if list(query.filters.get("project_id", ())) == [self.caller.project_id]:
            # Clients pick among their own networks so.
            names = [name for name in names if not name.startswith("provider:")]
        for name in ("tags" if "tags" in name.split("-") else name for name in names):
            if name in visibility.hidden or name in visibility.guarded:
                raise _refusal([f"{rule}:{name}"])

    def check_create(self, ctx: Context, resource: AnyResource, values: Json, given: Json) -> None:
        named = resource.by_field_name(values)
        # `tenant_id` may have become `project_id`.
        chosen = {
            n: named[n] for n in given if n in named and named[n] != resource.fields[n].default
        }
        if self.may_act_for_others:
            # The rule for tags leaves services out, but Neutron does not apply it to a create.
            chosen.pop("tags", None)
        rules = [*self._with_attributes(resource.rule("create"), chosen)]
        if not self._all_hold(rules, Target(ctx, resource, None, values | named)):
            raise _refusal(rules)

    def check_change(
        self, ctx: Context, resource: AnyResource, id_: str, rule: str, values: Json | None = None
    ) -> None:
        """Whoever may not even see the resource learns nothing of it."""
        named = resource.by_field_name(values or {})
        rules = [*self._with_attributes(rule, named)]
        if self._all_hold(rules, Target(ctx, resource, id_, named)):
            return
        if self._all_hold([resource.rule("get")], Target(ctx, resource, id_, {})):
            raise _refusal(rules)
        raise NotFound("HTTPNotFound", "The resource could not be found.")

    def check_action(
        self, ctx: Context, resource: AnyResource, id_: str, rule: str, body: Json
    ) -> None:
        """The rules for the attributes of an action's body."""
        rules = [*self._with_attributes(rule, body.get(resource.name, body))]
        if rules[1:] and not self._all_hold(rules, Target(ctx, resource, id_, {})):
            raise _refusal(rules)

    def _all_hold(self, rules: Iterable[str], target: Target) -> bool:
        return all(
            holds(self.condition(rule), target.look_up, partial(self._ask, rule, target.document))
            for rule in rules
        )

    def _with_attributes(self, rule: str, values: Json) -> Iterator[str]:
        """The rule, and those that exist for the given attributes and their parts."""
        yield rule
        for name, value in values.items():
            entries = value if isinstance(value, list) else [value]
            parts = {part for entry in entries if isinstance(entry, dict) for part in entry}
            for attribute in (name, *(f"{name}:{part}" for part in sorted(parts))):
                if f"{rule}:{attribute}" in self._rulebook:
                    yield f"{rule}:{attribute}"


@lru_cache(maxsize=4096)
def _visibility(
    registry: Registry,
    resource: AnyResource,
    rows: Condition,
    fields: tuple[tuple[str, Condition], ...],
) -> Visibility:
    """Callers with one visibility share its compiled statements."""
    return Visibility(
        None if rows is True else as_sql(registry, rows, resource),
        frozenset(name for name, shown in fields if shown is False),
        {
            name: as_sql(registry, shown, resource)
            for name, shown in fields
            if not isinstance(shown, bool) and shown != rows
        },
    )


@lru_cache(maxsize=1024)
def authority_of(rulebook: Rulebook, identity: Identity) -> Authority:
    return Authority(rulebook, identity)


def _refusal(rules: list[str]) -> Forbidden:
    text = " and ".join(f"rule:{rule}" for rule in rules)
    return Forbidden(
        "PolicyNotAuthorized", f"{f'({text})' if rules[1:] else text} is disallowed by policy"
    )

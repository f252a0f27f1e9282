from collections.abc import Collection

from deuteron.core.errors import invalid_input
from deuteron.core.json import Json
from deuteron.core.resources.context import Context
from deuteron.core.resources.endpoint import Call, Endpoint
from deuteron.features.history import entries, holders

_ALL_ENTRIES = "get_history:all_projects"
_ALL_HOLDERS = "get_address_holders:all_projects"
_LARGEST_ID = 2**63 - 1


def _parameters(call: Call, known: Collection[str]) -> dict[str, str]:
    if unknown := sorted(call.query.keys() - {*known}):
        raise invalid_input(f"'{unknown[0]}' is none of the parameters {', '.join(known)}")
    for name, values in call.query.items():
        if len(values) > 1 or not 0 < len(values[0]) <= 255:
            raise invalid_input(f"{name} takes one value, of 1 to 255 characters")
    return {name: values[0] for name, values in call.query.items()}


def _number(given: dict[str, str], name: str, most: int) -> int | None:
    if (text := given.get(name)) is None:
        return None
    if not (text.isascii() and text.isdecimal() and 0 < int(text) <= most):
        raise invalid_input(f"{name} must be a number from 1 to {most}, not '{text}'")
    return int(text)


def _list_entries(ctx: Context, call: Call) -> Json:
    given = _parameters(call, entries.Question._fields)
    question = entries.Question(
        given.get("kind"),
        given.get("resource"),
        given.get("project_id"),
        _number(given, "limit", entries.MOST_ENTRIES) or entries.DEFAULT_LIMIT,
        _number(given, "marker", _LARGEST_ID),
    )
    if question.project_id not in (None, ctx.caller.project_id):
        call.rights.require(_ALL_ENTRIES, call.args)
    sees_all = call.rights.allows(_ALL_ENTRIES, call.args)
    return entries.answer(ctx, question, None if sees_all else call.rights)


def _find(ctx: Context, call: Call) -> Json:
    given = _parameters(call, ("at", "project_id"))
    project_id, own = given.get("project_id"), ctx.caller.project_id
    if project_id not in (None, own):
        call.rights.require(_ALL_HOLDERS, call.args)
    elif not call.rights.allows(_ALL_HOLDERS, call.args):
        project_id = own
    return holders.find(ctx, call.args["address"], given.get("at"), project_id)


ENDPOINTS = (
    Endpoint("GET", "history", "get_history", _list_entries),
    Endpoint("GET", "address-holders/{address}", "get_address_holders", _find),
)

"""The types of fields. Each checks what a client sent and returns it in one canonical form."""

import re
import unicodedata
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from ipaddress import ip_address, ip_interface
from typing import Any

from deuteron.core.errors import invalid_input
from deuteron.core.json import Json

# No list in a request needs more, and each entry costs a row or a rule.
MAX_LIST_LENGTH = 1000
MAX_TEXT_LENGTH = 255
MAX_INTEGER = 2**31 - 1

_BOOLEANS = dict.fromkeys(("1", "t", "true", "on", "y", "yes"), True) | dict.fromkeys(
    ("0", "f", "false", "off", "n", "no"), False
)
_UUID = re.compile(r"[0-9a-fA-F]{8}(-?[0-9a-fA-F]{4}){3}-?[0-9a-fA-F]{12}")
_MAC = re.compile(r"([0-9a-f]{1,2}[:-]){5}[0-9a-f]{1,2}")
_GROUPED_MAC = re.compile(r"[0-9a-f]{4}([.:-]?[0-9a-f]{4}){2}")
_UNPRINTABLE = {"Cc", "Cf", "Cs", "Co", "Zl", "Zp"}


class Invalid(Exception):
    """Why a value is refused. The caller adds the field's name."""


@dataclass(frozen=True, eq=False)
class Type:
    parse: Callable[[Any], Any]
    # JSON Schema, for the OpenAPI document and the reference.
    schema: Json
    # How a filter's text becomes a value to compare with.
    from_query: Callable[[str], Any] = str


def _text(value: Any, max_length: int) -> str:
    # Neither PostgreSQL nor OVSDB can hold a NUL.
    if not isinstance(value, str) or "\0" in value:
        raise Invalid(f"'{value}' is not a valid string")
    if len(value) > max_length:
        raise Invalid(f"'{value}' exceeds maximum length of {max_length}")
    return value


def text(max_length: int = MAX_TEXT_LENGTH) -> Type:
    return Type(lambda v: _text(v, max_length), {"type": "string", "maxLength": max_length})


def _name(value: Any) -> str:
    name = _text(value, 255)
    if name != name.strip() or any(unicodedata.category(c) in _UNPRINTABLE for c in name):
        raise Invalid(f"'{name}' is not a valid string")
    return name


def _boolean(value: Any) -> bool:
    result = _BOOLEANS.get(str(value).strip().lower())
    if result is None:
        raise invalid_input(f"'{value}' cannot be converted to boolean")
    return result


def _integer(value: Any) -> int:
    try:
        number = int(value)
    except (TypeError, ValueError, OverflowError):
        raise invalid_input(f"'{value}' is not an integer") from None
    if abs(number) > MAX_INTEGER:
        raise invalid_input(f"'{value}' is too large - must be no larger than '{MAX_INTEGER}'")
    return number


def _non_negative(value: Any) -> int:
    if (number := _integer(value)) < 0:
        raise Invalid(f"'{number}' should be non-negative")
    return number


def _uuid(value: Any) -> str:
    if not isinstance(value, str) or not _UUID.fullmatch(value):
        raise Invalid(f"'{value}' is not a valid UUID")
    return value


def _mac(value: Any) -> str:
    given = value.lower() if isinstance(value, str) else ""
    if _MAC.fullmatch(given):
        octets = bytes(int(part, 16) for part in re.split("[:-]", given))
    else:
        octets = bytes.fromhex(re.sub("[.:-]", "", given) if _GROUPED_MAC.fullmatch(given) else "")
    if octets in (b"", bytes(6), b"\xff" * 6):
        raise Invalid(f"'{value}' is not a valid MAC address")
    return octets.hex(":")


def _address(value: Any) -> str:
    try:
        # `ipaddress` would take a number, and any text at all as an IPv6 zone.
        if isinstance(value, str) and "%" not in value:
            return str(ip_address(value))
    except ValueError:
        pass
    raise Invalid(f"'{value}' is not a valid IP address")


def prefix_or_none(value: Any) -> str | None:
    """An address with a prefix length, which is added if missing. Host bits stay."""
    try:
        return str(ip_interface(value)) if isinstance(value, str) and "%" not in value else None
    except ValueError:
        return None


def _cidr(value: Any) -> str:
    if (prefix := prefix_or_none(value)) is None:
        raise invalid_input(f"{value} is not in a CIDR format")
    return prefix


def _prefix(value: Any) -> str:
    if (prefix := prefix_or_none(value)) is None or not value.partition("/")[2].isdecimal():
        raise Invalid(f"'{value}' is not a valid IP subnet")
    return prefix


def _or_as_given(parse: Callable[[Any], str]) -> Callable[[str], str]:
    """A filter that names no valid value simply matches nothing."""

    def from_query(value: str) -> str:
        try:
            return parse(value)
        except Invalid:
            return value

    return from_query


def _secret(value: Any) -> str:
    try:
        return _text(value, MAX_TEXT_LENGTH)
    except Invalid:
        raise Invalid(f"It must be a string of at most {MAX_TEXT_LENGTH} characters") from None


TEXT = text()
# It is left out of errors, notifications and the history.
SECRET = Type(_secret, {**TEXT.schema, "format": "password"})
NAME = Type(_name, TEXT.schema)
BOOLEAN = Type(_boolean, {"type": "boolean"}, _boolean)
INTEGER = Type(_integer, {"type": "integer"}, _integer)
NON_NEGATIVE = Type(_non_negative, {"type": "integer", "minimum": 0}, _integer)
UUID = Type(_uuid, {"type": "string", "format": "uuid"})
MAC = Type(_mac, {"type": "string", "examples": ["fa:16:3e:01:02:03"]}, _or_as_given(_mac))
ADDRESS = Type(_address, {"type": "string", "examples": ["10.0.0.5"]}, _or_as_given(_address))
CIDR = Type(_cidr, {"type": "string", "examples": ["10.0.0.0/24"]}, _cidr)
PREFIX = Type(_prefix, CIDR.schema, _cidr)
# For fields that clients only read.
OBJECT = Type(dict, {"type": "object"})


def one_of(*choices: Any, of: Type = TEXT) -> Type:
    def parse(value: Any) -> Any:
        value = of.parse(value) if of is not TEXT else value
        if isinstance(value, list | dict) or value not in choices:
            raise Invalid(f"{value} is not in valid_values")
        return value

    return Type(parse, {"type": of.schema["type"], "enum": list(choices)}, of.from_query)


def between(least: int, most: int) -> Type:
    def parse(value: Any) -> int:
        if (number := _integer(value)) < least:
            raise Invalid(f"'{number}' is too small - must be at least '{least}'")
        if number > most:
            raise Invalid(f"'{number}' is too large - must be no larger than '{most}'")
        return number

    return Type(parse, {"type": "integer", "minimum": least, "maximum": most}, _integer)


def optional(inner: Type, none_means: Callable[[], Any] = lambda: None) -> Type:
    def parse(value: Any) -> Any:
        return none_means() if value is None else inner.parse(value)

    schema: Json = {"anyOf": [inner.schema, {"type": "null"}]}
    if inner.schema.get("format") == "password":
        schema["format"] = "password"
    return Type(parse, schema, inner.from_query)


def list_of(
    item: Type,
    *,
    not_a_list: str = "'{}' is not a list",
    repeated: str | None = "Duplicate items in the list: '{}'",
    max_length: int = MAX_LIST_LENGTH,
) -> Type:
    def parse(value: Any) -> list[Any]:
        if not isinstance(value, list):
            raise Invalid(not_a_list.format(value))
        if len(value) > max_length:
            raise Invalid(f"The list has {len(value)} items, and the limit is {max_length}")
        items = [item.parse(entry) for entry in value]
        seen: set[str] = set()
        for entry in items if repeated else ():
            if repr(entry) in seen:
                raise Invalid(str(repeated).format(entry))
            seen.add(repr(entry))
        return items

    schema = {"type": "array", "items": item.schema, "maxItems": max_length}
    return Type(parse, schema, item.from_query)


def object_of(required: Mapping[str, Type], others: Mapping[str, Type] | None = None) -> Type:
    members = {**required, **(others or {})}

    def parse(value: Any) -> Json:
        if not isinstance(value, dict):
            raise Invalid(f"'{value}' is not a dictionary")
        if missing := [name for name in required if name not in value]:
            raise Invalid(f"Missing keys: {', '.join(missing)}")
        if unknown := [name for name in value if name not in members]:
            raise Invalid(f"Unexpected keys supplied: {', '.join(unknown)}")
        return {name: type_.parse(value[name]) for name, type_ in members.items() if name in value}

    properties = {name: type_.schema for name, type_ in members.items()}
    return Type(parse, {"type": "object", "properties": properties, "required": list(required)})


def open_object_of(required: Mapping[str, Type], others: Mapping[str, Type] | None = None) -> Type:
    """Like `object_of`, but it drops unknown keys, so a client can send back what it has read."""
    closed = object_of(required, others)

    def parse(value: Any) -> Any:
        if isinstance(value, dict):
            value = {name: value[name] for name in closed.schema["properties"] if name in value}
        return closed.parse(value)

    return Type(parse, closed.schema)


def refined(base: Type, check: Callable[[Any], Any]) -> Type:
    """`base`, then a further check that returns the value to keep."""
    return Type(lambda value: check(base.parse(value)), base.schema, base.from_query)


IP_VERSION = one_of(4, 6, of=INTEGER)

"""Reads `[database] connection` as deployers write it for Neutron."""

import importlib.util
import ssl
from typing import Any, NamedTuple

import sqlalchemy as sa

from deuteron.core.config import parsers
from deuteron.core.config.database import Database
from deuteron.core.errors import CannotStart

SQLITE, MYSQL, POSTGRESQL = "sqlite", "mysql", "postgresql"


class Driver(NamedTuple):
    backend: str
    scheme: str
    # Ours, which installs it.
    extra: str = ""


class Address(NamedTuple):
    url: sa.URL
    driver: Driver
    # What the driver must be told, but a URL cannot say.
    connect_args: dict[str, Any]
    # The names of the URL's options that have no effect.
    ignored: list[str]


_PYMYSQL = Driver(MYSQL, "mysql+pymysql", "mysql")
_MYSQLCLIENT = Driver(MYSQL, "mysql+mysqldb", "mysqlclient")
_PSYCOPG = Driver(POSTGRESQL, "postgresql+psycopg", "postgresql")
# Races are told by these drivers' errors, so they also serve the other usual spellings.
_DRIVERS = {
    **dict.fromkeys(("sqlite", "sqlite+pysqlite"), Driver(SQLITE, "sqlite")),
    **dict.fromkeys(("mysql", "mysql+pymysql", "mariadb", "mariadb+pymysql"), _PYMYSQL),
    **dict.fromkeys(("mysql+mysqldb", "mariadb+mysqldb"), _MYSQLCLIENT),
    **dict.fromkeys(("postgresql", "postgresql+psycopg", "postgresql+psycopg2"), _PSYCOPG),
}
# mysqlclient is faster, and so serves a URL for PyMySQL where it is installed. But the two drivers
# read any options other than these differently.
_SAME_IN_BOTH = {"charset", "unix_socket"}
# A URL may say otherwise.
_DEFAULTS = {
    SQLITE: {"timeout": "20"},
    MYSQL: {"connect_timeout": "5"},
    POSTGRESQL: {"connect_timeout": "5"},
}
# MySQL's CLIENT_MULTI_STATEMENTS.
_SEVERAL_STATEMENTS = 1 << 16
# Neutron's URLs often say `charset=utf8`, which has no room for 4-byte characters.
_FIXED = {
    MYSQL: {"charset": "utf8mb4", "client_flag": str(_SEVERAL_STATEMENTS)},
    POSTGRESQL: {"client_encoding": "utf8"},
}
# SQLAlchemy's plug-ins, such as DevStack's `dbcounter`, would see none of our statements. The
# others would change how text is compared, or when a transaction ends.
_IGNORED = ("plugin", "collation", "use_unicode", "autocommit", "sql_mode")
# For each of the URL's names, the name in the drivers' `ssl` argument.
_TLS_FILES = {
    "ssl_ca": "ca",
    "ssl_capath": "capath",
    "ssl_cert": "cert",
    "ssl_key": "key",
    "ssl_key_password": "password",
    "ssl_cipher": "cipher",
}
# Whether each `ssl_mode` checks the certificate, and the host's name in it.
_TLS_MODES = {
    "REQUIRED": (False, False),
    "VERIFY_CA": (True, False),
    "VERIFY_IDENTITY": (True, True),
}


def parse(settings: Database) -> Address:
    try:
        url = sa.make_url(settings.connection).update_query_string(settings.connection_parameters)
    except (sa.exc.ArgumentError, ValueError):
        raise refusal("not a database URL") from None
    driver = _DRIVERS.get(url.drivername)
    if driver is None:
        raise refusal(
            f"{url.drivername}:// is not supported; "
            f"use {SQLITE}://, {_PYMYSQL.scheme}:// or {_PSYCOPG.scheme}://"
        )
    given = {name: value for name, value in url.query.items() if name not in _IGNORED}
    if driver is _PYMYSQL and given.keys() <= _SAME_IN_BOTH and importlib.util.find_spec("MySQLdb"):
        driver = _MYSQLCLIENT
    if driver.backend == SQLITE:
        if url.database in (None, "", ":memory:") or url.host or url.username:
            raise refusal("SQLite needs a file, as in sqlite:////var/lib/deuteron/deuteron.db")
        if unknown := given.keys() - _DEFAULTS[SQLITE].keys():
            raise refusal(f"SQLite takes no option {min(unknown)}")
    elif driver.backend == MYSQL and not (url.database or "read_default_file" in given):
        raise refusal("the URL names no database")
    query = {**_DEFAULTS[driver.backend], **given, **_FIXED.get(driver.backend, {})}
    connect_args = _take_tls(query, driver) if driver.backend == MYSQL else {}
    ignored = [name for name in _IGNORED if name in url.query]
    return Address(url.set(drivername=driver.scheme, query=query), driver, connect_args, ignored)


def refusal(reason: str) -> CannotStart:
    return CannotStart(f"[database] connection: {reason}")


def _take_tls(query: dict[str, Any], driver: Driver) -> dict[str, Any]:
    """Moves the TLS options out of the query.

    Left there, "false" would count as true, and `ssl_verify_cert` would make PyMySQL forget
    `ssl_ca` and the client's certificate.
    """
    files = {ours: query.pop(name) for name, ours in _TLS_FILES.items() if name in query}
    mode = str(query.pop("ssl_mode", "PREFERRED")).upper()
    if mode not in (modes := ("DISABLED", "PREFERRED", *_TLS_MODES)):
        raise refusal(f"ssl_mode must be one of {', '.join(modes)}")
    is_wanted, is_disabled = _take_flag(query, "ssl"), _take_flag(query, "ssl_disabled")
    checks_cert = _take_flag(query, "ssl_verify_cert")
    checks_name = _take_flag(query, "ssl_verify_identity", "ssl_check_hostname")
    if is_disabled or mode == "DISABLED":
        return {"ssl_disabled": True} if driver is _PYMYSQL else {"ssl_mode": "DISABLED"}
    if not (files or is_wanted or checks_cert or checks_name or mode in _TLS_MODES):
        return {}
    has_ca = "ca" in files or "capath" in files
    if mode in _TLS_MODES:
        checks_cert, checks_name = _TLS_MODES[mode]
    elif checks_cert is None and checks_name is None:
        if "read_default_file" in query and driver is _PYMYSQL:
            # The file may name the authority, and PyMySQL then checks both.
            return {"ssl": {**files, "check_hostname": True}}
        checks_cert = checks_name = has_ca
    checks = (bool(checks_name or (has_ca if checks_cert is None else checks_cert)), checks_name)
    if driver is _MYSQLCLIENT:
        (mode,) = (name for name, its in _TLS_MODES.items() if its == tuple(map(bool, checks)))
        return {"ssl_mode": mode, **({"ssl": files} if files else {})}
    if checks_name and not has_ca and "read_default_file" not in query:
        # PyMySQL checks a name only if it is given authorities.
        paths = ssl.get_default_verify_paths()
        files |= {"ca": paths.cafile, "capath": paths.capath or paths.openssl_capath}
    return {"ssl": {**files, "verify_mode": checks[0], "check_hostname": bool(checks_name)}}


def _take_flag(query: dict[str, Any], *names: str) -> bool | None:
    """True if any of them is. None if none is there."""
    try:
        found = [parsers.boolean(str(query.pop(name))) for name in names if name in query]
    except ValueError:
        raise refusal(f"{' and '.join(names)} must be true or false") from None
    return any(found) if found else None

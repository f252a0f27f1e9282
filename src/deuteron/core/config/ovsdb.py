"""The options of the connections to OVN's two databases."""

from dataclasses import dataclass

from deuteron.core.config import parsers as p
from deuteron.core.config.files import ConfigFiles
from deuteron.core.config.options import option


@dataclass(frozen=True, kw_only=True)
class Southbound:
    """A compute host may share the controllers' file, but not their keys to NB."""

    ovn_sb_connection: tuple[str, ...] = option("ovn", p.remotes, ("tcp:127.0.0.1:6642",))
    """The addresses of OVN's Southbound database, each as `tcp:HOST:PORT`, `ssl:HOST:PORT` or
    `unix:PATH`. List every member of a cluster. Relays may be listed too."""
    ovn_sb_private_key: str = option("ovn", p.readable_file, "")
    """The private key for the Southbound database. An `ssl:` address requires it."""
    ovn_sb_certificate: str = option("ovn", p.readable_file, "")
    """The certificate for the Southbound database. An `ssl:` address requires it."""
    ovn_sb_ca_cert: str = option("ovn", p.readable_file, "")
    """The authority of the Southbound database's certificate. An `ssl:` address requires it."""
    ovsdb_probe_interval: int | None = option("ovn", p.integer(0), None)
    """Milliseconds of silence after which a connection to OVN is probed; 0 turns probes off.
    Without it, the interval is 2500 for a database with several addresses, and 60000 for one with a
    single address."""
    ovsdb_connection_timeout: int = option("ovn", p.integer(1), 180)
    """Seconds that loading an OVN database may take before Deuteron connects again."""
    ovsdb_retry_max_interval: int = option("ovn", p.integer(1), 1)
    """The longest pause, in seconds, between attempts to connect to an OVN database."""


@dataclass(frozen=True)
class Ovsdb(Southbound):
    ovn_nb_connection: tuple[str, ...] = option("ovn", p.remotes, ("tcp:127.0.0.1:6641",))
    """The addresses of OVN's Northbound database, each as `tcp:HOST:PORT`, `ssl:HOST:PORT` or
    `unix:PATH`. List every member of a cluster. A relay is refused."""
    ovn_nb_private_key: str = option("ovn", p.readable_file, "")
    """The private key for the Northbound database. An `ssl:` address requires it."""
    ovn_nb_certificate: str = option("ovn", p.readable_file, "")
    """The certificate for the Northbound database. An `ssl:` address requires it."""
    ovn_nb_ca_cert: str = option("ovn", p.readable_file, "")
    """The authority of the Northbound database's certificate. An `ssl:` address requires it."""


def read_ovsdb(files: ConfigFiles) -> Ovsdb:
    ovsdb = files.read(Ovsdb)
    for database in ("nb", "sb"):
        keys = (f"ovn_{database}_{part}" for part in ("private_key", "certificate", "ca_cert"))
        files.require_ssl_keys(ovsdb, "ovn", f"ovn_{database}_connection", keys)
    return ovsdb

"""The options of the connections to OVN's two databases."""

from dataclasses import dataclass

from deuteron.core.config import parsers as p
from deuteron.core.config.files import ConfigFiles
from deuteron.core.config.options import option


@dataclass(frozen=True, kw_only=True)
class Southbound:
    """A compute host may share the controllers' file, but not their keys to NB."""

    ovn_sb_connection: tuple[str, ...] = option("ovn", p.remotes, ("tcp:127.0.0.1:6642",))
    ovn_sb_private_key: str = option("ovn", p.readable_file, "")
    ovn_sb_certificate: str = option("ovn", p.readable_file, "")
    ovn_sb_ca_cert: str = option("ovn", p.readable_file, "")
    # None: it depends on the number of remotes.
    ovsdb_probe_interval: int | None = option("ovn", p.integer(0), None)
    ovsdb_connection_timeout: int = option("ovn", p.integer(1), 180)
    ovsdb_retry_max_interval: int = option("ovn", p.integer(1), 1)


@dataclass(frozen=True)
class Ovsdb(Southbound):
    ovn_nb_connection: tuple[str, ...] = option("ovn", p.remotes, ("tcp:127.0.0.1:6641",))
    ovn_nb_private_key: str = option("ovn", p.readable_file, "")
    ovn_nb_certificate: str = option("ovn", p.readable_file, "")
    ovn_nb_ca_cert: str = option("ovn", p.readable_file, "")


def read_ovsdb(files: ConfigFiles) -> Ovsdb:
    ovsdb = files.read(Ovsdb)
    for database in ("nb", "sb"):
        keys = (f"ovn_{database}_{part}" for part in ("private_key", "certificate", "ca_cert"))
        files.require_ssl_keys(ovsdb, "ovn", f"ovn_{database}_connection", keys)
    return ovsdb

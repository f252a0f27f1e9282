"""Where OVN's two databases are."""

from collections.abc import Sequence
from dataclasses import replace

from deuteron.core.config.ovsdb import Ovsdb
from deuteron.core.errors import CannotStart
from deuteron.core.ovsdb.client import Endpoint
from deuteron.core.ovsdb.tls import context_for

NORTHBOUND = "OVN_Northbound"
SOUTHBOUND = "OVN_Southbound"

# In milliseconds. A cluster replaces a silent leader within seconds, and resuming costs little.
_PROBE, _PROBE_AMONG_SEVERAL = 60000, 2500


def northbound(ovsdb: Ovsdb) -> Endpoint:
    files = ovsdb.ovn_nb_private_key, ovsdb.ovn_nb_certificate, ovsdb.ovn_nb_ca_cert
    return replace(_endpoint(ovsdb, ovsdb.ovn_nb_connection, *files), leader_only=True)


def southbound(ovsdb: Ovsdb, *, consistent: bool = False) -> Endpoint:
    files = ovsdb.ovn_sb_private_key, ovsdb.ovn_sb_certificate, ovsdb.ovn_sb_ca_cert
    return replace(_endpoint(ovsdb, ovsdb.ovn_sb_connection, *files), consistent=consistent)


def _endpoint(ovsdb: Ovsdb, remotes: Sequence[str], key: str, cert: str, ca: str) -> Endpoint:
    try:
        tls = context_for(remotes, key, cert, ca)
    except OSError as error:
        raise CannotStart(f"[ovn] cannot use {key}, {cert} and {ca}: {error}") from None
    probe = ovsdb.ovsdb_probe_interval
    if probe is None:
        probe = _PROBE_AMONG_SEVERAL if remotes[1:] else _PROBE
    return Endpoint(
        remotes,
        tls,
        probe_interval=probe / 1000,
        load_timeout=ovsdb.ovsdb_connection_timeout,
        longest_pause=ovsdb.ovsdb_retry_max_interval,
    )

"""The server's options. Outside of [deuteron], names, sections and defaults are Neutron's."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, TypeVar, cast

from deuteron.core.config import parsers as p
from deuteron.core.config.api import Api, Cors, TokenFilter, WsgiFilter
from deuteron.core.config.database import Database
from deuteron.core.config.feature_options import RowSettings
from deuteron.core.config.integrations import Integrations
from deuteron.core.config.logs import Logging
from deuteron.core.config.options import option
from deuteron.core.config.ovsdb import Ovsdb
from deuteron.core.config.plugins import Plugin
from deuteron.core.config.policy_files import PolicyFiles
from deuteron.core.config.retention import Retention
from deuteron.core.config.services import Designate, Nova
from deuteron.core.registry import Registry

T = TypeVar("T")
if TYPE_CHECKING:
    from keystoneauth1.adapter import Adapter


@dataclass(frozen=True)
class Reconciling:
    ovn_wait: float = option("deuteron", p.seconds, 2.0)
    """Seconds that a write waits for its rows to reach OVN. After that, it succeeds with the header
    `X-Deuteron-OVN-Pending: true`, and the rows follow."""
    heal_drift: bool = option("deuteron", p.boolean, True)
    """If true, Deuteron restores its Northbound rows when something else changes them. If false,
    such changes stay until a repair."""
    neutron_sync_mode: str = option("ovn", p.one_of("off", "log", "repair", "migrate"), "log")
    """What a worker does when it first becomes the leader: nothing, log how OVN differs from SQL,
    repair that, or convert from ML2/OVS and repair. See [Sync](backup.md#sync)."""
    tombstone_lifetime: int = option("deuteron", p.integer(1), 7 * 24 * 3600)
    """Seconds for which SQL remembers a deleted resource. If its rows reappear in OVN within that
    time, as from a backup, they are removed without a repair."""
    agent_down_time: int = option("DEFAULT", p.integer(1), 75)
    """Seconds without an answer after which a host or an agent counts as dead. No port is bound to
    a dead host. Hosts are pinged once in half this time."""


@dataclass(frozen=True)
class ServerSettings:
    logging: Logging
    api: Api
    # None: callers are taken at their word.
    token_filter: TokenFilter | None
    # Where the console's users sign in. None: there is no console, or no sign-in.
    identity_api: "Adapter | None"
    # None: requests are not audited.
    audit_filter: WsgiFilter | None
    policy_files: PolicyFiles
    cors: Cors
    database: Database
    ovsdb: Ovsdb
    reconciling: Reconciling
    retention: Retention
    rows: RowSettings
    registry: Registry
    plugins: frozenset[Plugin]
    # The features' options, by their group.
    groups: Mapping[type, Any]
    # The default limits.
    quotas: Mapping[str, int]
    nova: Nova
    # None: nobody is told about ports.
    compute_api: "Adapter | None"
    designate: Designate
    # None: names are not published outside.
    dns_api: "Adapter | None"
    integrations: Integrations
    # When the newest of the files was saved.
    saved_at: float
    # Makes the error for a section's option, for a reason that shows only when it is used.
    blame: Callable[[str, str, str], Exception]
    # What the operator should hear once at start-up.
    notices: tuple[str, ...]
    # The same, where the files ask for something that will not happen.
    warnings: tuple[str, ...]
    # Those of the warnings that are about plug-ins.
    missing_plugins: tuple[str, ...]

    def options(self, group: type[T]) -> T:
        return cast(T, self.groups[group])

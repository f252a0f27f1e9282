"""The agent's options, from the files of any of Neutron's agents for OVN."""

import dataclasses
import grp
import pwd
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from deuteron.core.config import evpn_agent, vpn_agent
from deuteron.core.config import parsers as p
from deuteron.core.config.files import ConfigFiles
from deuteron.core.config.logs import Logging, read_logging
from deuteron.core.config.options import option
from deuteron.core.config.ovsdb import Ovsdb, Southbound

_RATES = "metadata_rate_limiting"
_HAPROXY = "metadata_haproxy"
# Extensions of Neutron's OVN agent that are services of the same name here.
_ROUTING = ("ovn-bgp", "ovn-evpn")
# Neutron's two agents differ in this default.
_SWITCH_OF_OVN_AGENT = ("tcp:127.0.0.1:6640",)
_SWITCH_OF_METADATA_AGENT = ("unix:/usr/local/var/run/openvswitch/db.sock",)


@dataclass(frozen=True)
class NovaMetadata:
    protocol: str = option("DEFAULT", p.one_of("http", "https"), "http", "nova_metadata_protocol")
    """Whether the agent speaks HTTP or HTTPS to Nova's metadata service."""
    host: str = option("DEFAULT", p.host, "127.0.0.1", "nova_metadata_host")
    """The name or address of Nova's metadata service."""
    port: int = option("DEFAULT", p.port, 8775, "nova_metadata_port")
    """The TCP port of Nova's metadata service."""
    insecure: bool = option("DEFAULT", p.boolean, False, "nova_metadata_insecure")
    """If true, the agent accepts any certificate from Nova's metadata service."""
    ca_cert: str = option("DEFAULT", p.readable_file, "", "auth_ca_cert")
    """The authorities that may sign Nova's certificate. Without it, the system's are used."""
    client_cert: str = option("DEFAULT", p.readable_file, "", "nova_client_cert")
    """The certificate that the agent presents to Nova's metadata service."""
    client_key: str = option("DEFAULT", p.readable_file, "", "nova_client_priv_key")
    """The key of `nova_client_cert`, unless that file holds it. It must have no password."""


@dataclass(frozen=True)
class GuestLimits:
    """Neutron gives the timeouts and rates to haproxy. Our own front end keeps them too."""

    connections: int = option("deuteron", p.integer(1, 1024), 32, "metadata_max_connections")
    """How many connections one guest port may have open. Further ones are closed."""
    body_size: int = option("deuteron", p.integer(1024), 64 * 1024, "metadata_max_body_size")
    """The largest body of a guest's request, in bytes. A larger one gets 413."""
    timeout_connect: int = option(_HAPROXY, p.integer(1, 86400), 30)
    """Seconds that haproxy waits to connect to the proxy. The `builtin` front end ignores it."""
    timeout_client: int = option(_HAPROXY, p.integer(1, 86400), 32)
    """Seconds that a guest has to read a reply before its connection is closed."""
    timeout_server: int = option(_HAPROXY, p.integer(1, 86400), 32)
    """Seconds that Nova has to answer. After that, the guest gets 504."""
    timeout_http_request: int = option(_HAPROXY, p.integer(1, 86400), 30)
    """Seconds that a guest has to send its request. After that, it gets 408 or is disconnected."""
    timeout_http_keep_alive: int = option(_HAPROXY, p.integer(1, 86400), 30)
    """Seconds for which a guest's idle connection stays open between requests."""
    rate_limit_enabled: bool = option(_RATES, p.boolean, False)
    """If true, a guest port that exceeds the base limit or the burst limit gets 429."""
    ip_versions: tuple[str, ...] = option(_RATES, p.some_of("4", "6"), ("4",))
    """The IP versions whose requests are rate limited. It may name both."""
    base_window_duration: int = option(_RATES, p.integer(1), 10)
    """The length in seconds of the period to which `base_query_rate_limit` applies."""
    base_query_rate_limit: int = option(_RATES, p.integer(1), 10)
    """How many requests a guest port may make within `base_window_duration`."""
    burst_window_duration: int = option(_RATES, p.integer(1), 10)
    """The length in seconds of the period to which `burst_query_rate_limit` applies."""
    burst_query_rate_limit: int = option(_RATES, p.integer(1), 10)
    """How many requests a guest port may make within `burst_window_duration`."""


@dataclass(frozen=True)
class Serving:
    metadata_frontend: str = option("deuteron", p.one_of("builtin", "haproxy"), "builtin")
    """What accepts guests' connections: the agent's own proxy, or one haproxy for each network. For
    `haproxy`, that program must be installed."""
    metadata_proxy_shared_secret: str = option("DEFAULT", str, "")
    """The secret with which the agent signs requests to Nova. It must equal the option of the same
    name in Nova's `[neutron]` section."""
    metadata_proxy_user: str = option("DEFAULT", str, "")
    """The name or id of the user that the proxy and haproxy run as. It cannot be root. Without it,
    they run as `nobody`."""
    metadata_proxy_group: str = option("DEFAULT", str, "")
    """The name or id of the group that the proxy and haproxy run as. Without it, they run in their
    user's primary group."""
    metadata_proxy_socket: str = option("DEFAULT", str, "")
    """The Unix socket on which haproxy reaches the proxy. With the `builtin` front end, it only
    answers health probes. Without it, the socket is `metadata_proxy` in `state_path`."""
    metadata_backlog: int = option("DEFAULT", p.integer(1), 4096)
    """How many connections may wait to be accepted on each listening socket."""
    state_path: str = option("DEFAULT", str, "/var/lib/neutron")
    """The directory for the agent's sockets and generated files."""

    @property
    def socket_path(self) -> Path:
        return Path(self.metadata_proxy_socket or Path(self.state_path, "metadata_proxy"))


@dataclass(frozen=True)
class Liveness:
    extensions: tuple[str, ...] = option("agent", p.words, ())
    """The extensions that `neutron-ovn-agent` would run. With `metadata`, the agent is listed as
    "OVN Neutron agent". With `vpnaas`, it also runs VPNs if strongSwan is installed. Any other name
    gets a warning."""
    services: tuple[str, ...] = option(
        "deuteron", p.some_of("metadata", "vpn", "monitor", *_ROUTING), (), "agent_services"
    )
    """The services that this agent runs. Without it, the agent serves metadata, unless `[vpnagent]
    vpn_device_driver` or `[agent] extensions` asks for VPNs. Every agent runs `monitor`, which
    checks tunnels and counts traffic; name it alone on a host that needs nothing else."""
    agent_down_time: int = option("DEFAULT", p.integer(1), 75)
    """The server's value of this option. The agent answers a ping after a random delay of up to a
    third of it, a bound that is kept between 3 and 10 seconds, or at once if another ping comes."""

    @property
    def is_ovn_agent(self) -> bool:
        """Of Neutron's two agents, only neutron-ovn-agent needs this extension."""
        return "metadata" in self.extensions


@dataclass(frozen=True)
class Monitor:
    """Named apart from the server's, since both may read one file on one host."""

    host: str = option("deuteron", p.host, "127.0.0.1", "agent_monitor_host")
    """The address on which the agent serves its metrics."""
    port: int | None = option("deuteron", p.port, None, "agent_monitor_port")
    """The TCP port on which the agent serves its metrics. Without it, it serves none."""
    sample_interval: float = option("deuteron", p.seconds, 5.0, "traffic_sample_interval")
    """Seconds between two readings of the switch's counters, which a crash of it can lose."""


@dataclass(frozen=True)
class LocalSwitch:
    ovsdb_connection: tuple[str, ...] = option("ovs", p.remotes, ())
    """The address of this host's Open vSwitch database. Without it, the agent uses
    `unix:/usr/local/var/run/openvswitch/db.sock`, or `tcp:127.0.0.1:6640` if `[agent] extensions`
    has `metadata`. Most hosts need `unix:/run/openvswitch/db.sock`."""
    ovsdb_connection_timeout: int = option("ovs", p.integer(1), 180)
    """Seconds that loading the Open vSwitch database may take before the agent connects again."""
    ssl_key_file: str = option("ovs", p.readable_file, "")
    """The private key for the Open vSwitch database. An `ssl:` address requires it."""
    ssl_cert_file: str = option("ovs", p.readable_file, "")
    """The certificate for the Open vSwitch database. An `ssl:` address requires it."""
    ssl_ca_cert_file: str = option("ovs", p.readable_file, "")
    """The authority of the Open vSwitch database's certificate. An `ssl:` address requires it."""


class Account(NamedTuple):
    uid: int
    gid: int


@dataclass(frozen=True)
class AgentSettings:
    logging: Logging
    ovsdb: Ovsdb
    switch: LocalSwitch
    nova: NovaMetadata
    limits: GuestLimits
    serving: Serving
    # Whatever reads guests' bytes runs as this.
    account: Account
    liveness: Liveness
    monitor: Monitor
    serves_metadata: bool
    serves_ovn_bgp: bool
    evpn: evpn_agent.EvpnSettings | None
    # None: it runs no VPNs.
    vpn: vpn_agent.VpnSettings | None
    notices: tuple[str, ...]
    warnings: tuple[str, ...]


def agent_settings(sources: Sequence[Path]) -> AgentSettings:
    files = ConfigFiles(sources)
    liveness, serving = files.read(Liveness), files.read(Serving)
    services = liveness.services or _services(files, liveness, serving)
    southbound, switch = files.read(Southbound), files.read(LocalSwitch)
    keys = "ovn_sb_private_key", "ovn_sb_certificate", "ovn_sb_ca_cert"
    files.require_ssl_keys(southbound, "ovn", "ovn_sb_connection", keys)
    keys = "ssl_key_file", "ssl_cert_file", "ssl_ca_cert_file"
    files.require_ssl_keys(switch, "ovs", "ovsdb_connection", keys)
    if not switch.ovsdb_connection:
        is_ovn_agent = liveness.is_ovn_agent or any(name in _ROUTING for name in services)
        default = _SWITCH_OF_OVN_AGENT if is_ovn_agent else _SWITCH_OF_METADATA_AGENT
        switch = dataclasses.replace(switch, ovsdb_connection=default)
    return AgentSettings(
        logging=read_logging(files),
        ovsdb=Ovsdb(**dataclasses.asdict(southbound)),
        switch=switch,
        nova=files.read(NovaMetadata),
        limits=files.read(GuestLimits),
        serving=serving,
        account=_account(files, serving),
        liveness=liveness,
        monitor=files.read(Monitor),
        serves_metadata="metadata" in services,
        serves_ovn_bgp="ovn-bgp" in services,
        evpn=evpn_agent.read(files) if "ovn-evpn" in services else None,
        vpn=vpn_agent.read(files, serving.state_path) if "vpn" in services else None,
        notices=tuple(files.ignored()),
        warnings=tuple(files.warnings),
    )


def _services(files: ConfigFiles, liveness: Liveness, serving: Serving) -> list[str]:
    """Those of the agent of Neutron's whose files these are."""
    extensions = liveness.extensions
    if lacking := [name for name in extensions if name not in ("metadata", "vpnaas", *_ROUTING)]:
        files.warn("agent", "extensions", f"not supported, so not run: {', '.join(lacking)}")
    routing = [name for name in _ROUTING if name in extensions]
    # A gateway host's agent may have nothing else to do.
    if routing and {"metadata", "vpnaas"}.isdisjoint(extensions):
        return routing
    return [*routing, *_metadata_and_vpn(files, extensions, serving)]


def _metadata_and_vpn(files: ConfigFiles, extensions: Sequence[str], serving: Serving) -> list[str]:
    if vpn_agent.is_configured(files):
        return ["vpn", "metadata"] if serving.metadata_proxy_shared_secret else ["vpn"]
    # Some deployment tools write this extension for every host.
    if "vpnaas" in extensions and vpn_agent.installed_charon():
        return ["vpn", "metadata"]
    if "vpnaas" in extensions:
        files.warn("agent", "extensions", "strongSwan is not installed, so vpnaas is not run")
    return ["metadata"]


def _account(files: ConfigFiles, serving: Serving) -> Account:
    name, group = serving.metadata_proxy_user or "nobody", serving.metadata_proxy_group
    try:
        user = pwd.getpwuid(int(name)) if name.isdecimal() else pwd.getpwnam(name)
    except (KeyError, ValueError):
        raise files.refusal("DEFAULT", "metadata_proxy_user", f"there is no user {name}") from None
    try:
        found = group and (grp.getgrgid(int(group)) if group.isdecimal() else grp.getgrnam(group))
    except (KeyError, ValueError, OverflowError):
        reason = f"there is no group {group}"
        raise files.refusal("DEFAULT", "metadata_proxy_group", reason) from None
    if user.pw_uid == 0:
        raise files.refusal("DEFAULT", "metadata_proxy_user", "guests are not served as root")
    return Account(user.pw_uid, found.gr_gid if found else user.pw_gid)

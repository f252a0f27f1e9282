"""The server's options. Outside of [deuteron], names, sections and defaults are Neutron's."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING

from deuteron.config import parsers as p
from deuteron.config.database import Database
from deuteron.config.logs import Logging
from deuteron.config.options import option
from deuteron.config.ovsdb import Ovsdb
from deuteron.config.parsers import Range

if TYPE_CHECKING:
    from keystoneauth1.adapter import Adapter

    from deuteron.config.peers import Peers
    from deuteron.config.policy_files import PolicyFiles

NETWORK_TYPES = ("local", "flat", "vlan", "geneve", "vxlan")


def _network_types(text: str) -> tuple[str, ...]:
    """Neutron starts with `gre` in these lists, although OVN cannot carry such a network."""
    return tuple(name for name in p.some_of(*NETWORK_TYPES, "gre")(text) if name != "gre")


# OVN's Geneve header with its option takes 38 bytes.
_MIN_GENEVE_HEADER = 38


@dataclass(frozen=True)
class Api:
    bind_host: str = option("DEFAULT", p.host, "0.0.0.0")
    bind_port: int = option("DEFAULT", p.port, 9696)
    api_workers: int | None = option("DEFAULT", p.integer(0, 256), None)
    auth_strategy: str = option("DEFAULT", p.one_of("keystone", "noauth"), "keystone")
    use_ssl: bool = option("DEFAULT", p.boolean, False)
    cert_file: str = option("ssl", p.readable_file, "")
    key_file: str = option("ssl", p.readable_file, "")
    # With it, clients need a certificate.
    ca_file: str = option("ssl", p.readable_file, "")
    disable_by_file_path: str = option("healthcheck", str, "/var/lib/neutron/healthcheck_disable")
    monitor_host: str = option("deuteron", p.host, "127.0.0.1")
    monitor_port: int | None = option("deuteron", p.port, None)
    enable_proxy_headers_parsing: bool = option("oslo_middleware", p.boolean, False)
    network_link_prefix: str = option("DEFAULT", p.http_url, "")
    pagination_max_limit: int | None = option("DEFAULT", p.page_limit, None)
    filter_validation: bool = option("DEFAULT", p.boolean, True)
    client_timeout: float = option("deuteron", p.seconds, 30.0)
    max_body_size: int = option("deuteron", p.integer(1024), 2 * 1024 * 1024)
    max_bulk_size: int = option("deuteron", p.integer(1), 1000)


WsgiApplication = Callable[..., Iterable[bytes]]
WsgiFilter = Callable[[WsgiApplication], WsgiApplication]


@dataclass(frozen=True)
class TokenFilter:
    # keystonemiddleware, around an application that only says yes.
    wsgi: WsgiApplication
    cache_seconds: int


_CORS_HEADERS = (
    *("X-Auth-Token", "X-Identity-Status", "X-Roles", "X-Service-Catalog", "X-User-Id"),
    *("X-Tenant-Id", "X-OpenStack-Request-ID"),
)
_CORS_EXPOSED = ("X-Auth-Token", "X-Subject-Token", "X-Service-Token", "X-OpenStack-Request-ID")


@dataclass(frozen=True)
class Cors:
    allowed_origin: tuple[str, ...] = option("cors", p.words, ())
    allow_credentials: bool = option("cors", p.boolean, True)
    expose_headers: tuple[str, ...] = option("cors", p.words, _CORS_EXPOSED)
    max_age: int = option("cors", p.integer(0), 3600)
    allow_methods: tuple[str, ...] = option(
        "cors", p.words, ("GET", "PUT", "POST", "DELETE", "PATCH")
    )
    allow_headers: tuple[str, ...] = option("cors", p.words, _CORS_HEADERS)


@dataclass(frozen=True)
class Reconciling:
    ovn_wait: float = option("deuteron", p.seconds, 2.0)
    heal_drift: bool = option("deuteron", p.boolean, True)
    neutron_sync_mode: str = option("ovn", p.one_of("off", "log", "repair", "migrate"), "log")
    tombstone_lifetime: int = option("deuteron", p.integer(1), 7 * 24 * 3600)


@dataclass(frozen=True)
class RowSettings:
    """The options that shape NB rows. Projections use the copy that is published in SQL."""

    dns_domain: str = option("DEFAULT", p.domain, "openstacklocal")
    dns_servers: tuple[str, ...] = option("ovn", p.addresses, ())
    dhcp_default_lease_time: int = option("ovn", p.integer(1, 2**32 - 1), 43200)
    ovn_dhcp4_global_options: Mapping[str, str] = option("ovn", p.dhcp_options(4), {})
    ovn_dhcp6_global_options: Mapping[str, str] = option("ovn", p.dhcp_options(6), {})
    ovn_metadata_enabled: bool = option("ovn", p.boolean, False)
    mac_binding_age_threshold: int = option("ovn", p.integer(0), 300)
    default_availability_zones: tuple[str, ...] = option("DEFAULT", p.words, ())
    enable_distributed_floating_ip: bool = option("ovn", p.boolean, False)
    ovn_router_indirect_snat: bool = option("ovn", p.boolean, True)
    stateless_nat_enabled: bool = option("ovn", p.boolean, False)
    ha_failover_strategy: str = option(
        "ovn", p.one_of("normal", "aggressive", "conservative", "manual"), "normal"
    )
    bfd_min_rx: int = option("ovn", p.integer(1), 1000)
    bfd_min_tx: int = option("ovn", p.integer(1), 100)
    bfd_mult: int = option("ovn", p.integer(1, 255), 3)
    ignore_lsp_down: bool = option("ovn_nb_global", p.boolean, False)
    fdb_removal_limit: int = option("ovn_nb_global", p.integer(0), 0)
    mac_binding_removal_limit: int = option("ovn_nb_global", p.integer(0), 0)
    localnet_learn_fdb: bool = option("ovn", p.boolean, False)
    fdb_age_threshold: int = option("ovn", p.integer(0), 300)
    broadcast_arps_to_all_routers: bool = option("ovn", p.boolean, True)
    dns_records_ovn_owned: bool = option("ovn", p.boolean, False)
    disable_ovn_dhcp_for_baremetal_ports: bool = option("ovn", p.boolean, False)
    live_migration_activation_strategy: str = option("ovn", p.one_of("rarp", ""), "rarp")
    has_pvlan: bool = option(
        "DEFAULT", p.names_any("pvlan", "PVLANPlugin"), False, "service_plugins"
    )
    log_rate_limit: int = option("network_log", p.integer(100), 100, "rate_limit")
    log_burst_limit: int = option("network_log", p.integer(25), 25, "burst_limit")
    log_meter: str = option("network_log", p.meter_name, "acl_log_meter", "local_output_log_base")
    igmp_snooping_enable: bool = option("ovs", p.boolean, False)
    igmp_flood: bool = option("ovs", p.boolean, False)
    igmp_flood_reports: bool = option("ovs", p.boolean, True)
    igmp_flood_unregistered: bool = option("ovs", p.boolean, False)


@dataclass(frozen=True)
class Segments:
    type_drivers: tuple[str, ...] = option("ml2", _network_types, NETWORK_TYPES)
    project_network_types: tuple[str, ...] = option(
        "ml2",
        _network_types,
        ("local",),
        "project_network_types",
        "tenant_network_types",
    )
    external_network_type: str = option("ml2", p.one_of(*NETWORK_TYPES), "")
    global_physnet_mtu: int = option("DEFAULT", p.integer(576, 65535), 1500)
    path_mtu: int = option("ml2", p.integer(0, 65535), 0)
    physical_network_mtus: Mapping[str, int] = option("ml2", p.physnet_mtus, {})
    overlay_ip_version: str = option("ml2", p.one_of("4", "6"), "4")
    flat_networks: tuple[str, ...] = option("ml2_type_flat", p.words, ("*",))
    network_vlan_ranges: Mapping[str, tuple[Range, ...]] = option(
        "ml2_type_vlan", p.vlan_ranges, {}
    )
    geneve_ranges: tuple[Range, ...] = option("ml2_type_geneve", p.vni_ranges, (), "vni_ranges")
    vxlan_ranges: tuple[Range, ...] = option("ml2_type_vxlan", p.vni_ranges, (), "vni_ranges")
    max_header_size: int = option(
        "ml2_type_geneve", p.integer(_MIN_GENEVE_HEADER, 300), _MIN_GENEVE_HEADER
    )


@dataclass(frozen=True)
class Networking:
    base_mac: str = option("DEFAULT", p.base_mac, "fa:16:3e:00:00:00")
    max_dns_nameservers: int = option("DEFAULT", p.integer(0), 5)
    max_subnet_host_routes: int = option("DEFAULT", p.integer(0), 20)
    max_allowed_address_pair: int = option("DEFAULT", p.integer(0), 10)
    agent_down_time: int = option("DEFAULT", p.integer(1), 75)
    ovs_create_tap: bool = option("ovn", p.boolean, True)
    vhost_sock_dir: str = option("ovn", str, "/var/run/openvswitch")


@dataclass(frozen=True)
class Routing:
    enable_snat_by_default: bool = option("DEFAULT", p.boolean, True)
    enable_default_route_ecmp: bool = option("DEFAULT", p.boolean, False)
    enable_default_route_bfd: bool = option("DEFAULT", p.boolean, False)
    ovn_l3_scheduler: str = option("ovn", p.one_of("leastloaded", "chance"), "leastloaded")
    chassis_grace: float = option("deuteron", p.seconds, 10.0)


@dataclass(frozen=True)
class Quotas:
    """Each field is named after its resource. A negative limit is none."""

    network: int = option("quotas", p.quota, 100, "quota_network")
    subnet: int = option("quotas", p.quota, 100, "quota_subnet")
    port: int = option("quotas", p.quota, 500, "quota_port")
    security_group: int = option("quotas", p.quota, 10, "quota_security_group")
    security_group_rule: int = option("quotas", p.quota, 100, "quota_security_group_rule")
    subnetpool: int = option("quotas", p.quota, -1, "default_quota")
    rbac_policy: int = option("quotas", p.quota, 10, "quota_rbac_policy")
    router: int = option("quotas", p.quota, 10, "quota_router")
    floatingip: int = option("quotas", p.quota, 50, "quota_floatingip")
    trunk: int = option("quotas", p.quota, -1, "quota_trunk", "default_quota")
    # For each router, so no usage is counted.
    router_route: int = option("quotas", p.quota, 30, "quota_router_route")


@dataclass(frozen=True)
class Plugins:
    """What Neutron would load. It turns features on; what we lack is named or refused."""

    core_plugin: str = option(
        "DEFAULT", p.one_of("ml2", "neutron.plugins.ml2.plugin.Ml2Plugin"), "ml2"
    )
    ipam_driver: str = option("DEFAULT", p.one_of("internal"), "internal")
    mechanism_drivers: tuple[str, ...] = option(
        "ml2", p.some_of("ovn", "sriovnicswitch", "logger"), ("ovn",)
    )
    service_plugins: tuple[str, ...] = option("DEFAULT", p.words, ())
    extension_drivers: tuple[str, ...] = option("ml2", p.words, ())
    resource_request_groups: bool = option("deuteron", p.boolean, True)
    enable_security_group: bool = option("securitygroup", p.only(True), True)
    logical_switch_per_vlan_segment: bool = option("ovn", p.only(False), False)


@dataclass(frozen=True)
class Nova:
    on_status_changes: bool = option(
        "DEFAULT", p.boolean, True, "notify_nova_on_port_status_changes"
    )
    on_data_changes: bool = option("DEFAULT", p.boolean, True, "notify_nova_on_port_data_changes")
    region_name: str = option("nova", str, "")
    endpoint_type: str = option("nova", p.interface, "public", "endpoint_type", "interface")


@dataclass(frozen=True)
class Designate:
    driver: str = option("DEFAULT", p.one_of("designate"), "", "external_dns_driver")
    url: str = option("designate", str, "")
    allow_reverse_dns_lookup: bool = option("designate", p.boolean, True)
    ipv4_ptr_zone_prefix_size: int = option("designate", p.multiple_of(8, 24), 24)
    ipv6_ptr_zone_prefix_size: int = option("designate", p.multiple_of(4, 124), 120)
    ptr_zone_email: str = option("designate", str, "")


@dataclass(frozen=True)
class ServerSettings:
    logging: Logging
    api: Api
    # None: callers are taken at their word.
    token_filter: TokenFilter | None
    # None: requests are not audited.
    audit_filter: WsgiFilter | None
    policy_files: "PolicyFiles"
    cors: Cors
    database: Database
    ovsdb: Ovsdb
    reconciling: Reconciling
    rows: RowSettings
    segments: Segments
    networking: Networking
    routing: Routing
    # The optional features that the files ask for; see `features.py`.
    features: frozenset[str]
    quotas: Quotas
    nova: Nova
    # None: nobody is told about ports.
    compute_api: "Adapter | None"
    designate: Designate
    # None: names are not published outside.
    dns_api: "Adapter | None"
    peers: "Peers"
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

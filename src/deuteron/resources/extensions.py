"""The API extensions, by alias: each one's name, and what it adds. One is listed once it works."""

from collections.abc import Collection

from deuteron.config.features import Feature

_ALWAYS = {
    "address-group": ("Address group", "Named sets of prefixes"),
    "address-scope": ("Address scope", "Subnet pools that cannot overlap"),
    "agent": ("agent", "The OVN controllers and metadata agents"),
    "allowed-address-pairs": ("Allowed Address Pairs", "Further addresses that a port may use"),
    "auto-allocated-topology": (
        "Auto Allocated Topology Services",
        "A project's first network, on demand",
    ),
    "availability_zone": ("Availability Zone", "The zones of gateway chassis"),
    "binding": ("Port Binding", "The host of a port, and how to plug it there"),
    "default-subnetpools": ("Default Subnetpools", "One pool of each IP version is the default"),
    "dhcp_agent_scheduler": ("DHCP Agent Scheduler", "Answers that there are no DHCP agents"),
    "empty-string-filtering": ("Empty String Filtering", "Filters match empty values too"),
    "enable-default-route-bfd": ("Enable Default Route BFD", "Next hops are watched"),
    "enable-default-route-ecmp": ("Enable Default Route ECMP", "Every gateway has a default route"),
    "ext-gw-mode": ("Neutron L3 Configurable external gateway mode", "SNAT can be turned off"),
    "external-gateway-multihoming": ("Neutron L3 External Gateway Multihoming", "Several gateways"),
    "external-net": ("Neutron external network", "Networks that lead outside"),
    "extra_dhcp_opt": ("Neutron Extra DHCP options", "A port's own DHCP options"),
    "extraroute": ("Neutron Extra Route", "A router's static routes"),
    "extraroute-atomic": (
        "Atomically add/remove extra routes",
        "Routes are added and removed singly",
    ),
    "filter-validation": ("Filter parameters validation", "Unknown filters are refused"),
    "fip-port-details": ("Floating IP Port Details Extension", "A floating IP shows its port"),
    "flavors": ("Neutron Service Flavors", "Flavors and service profiles"),
    "floating-ip-router-writable": (
        "Floating IP router writable",
        "A floating IP can name its router",
    ),
    "floatingip-pools": ("Floating IP Pools Extension", "The subnets that floating IPs come from"),
    "ip-substring-filtering": ("IP address substring filtering", "Finds ports by part of an IP"),
    "l3-agent-scheduler-ha-chassis-priority": (
        "L3 agent scheduler priority",
        "Priorities of chassis",
    ),
    "l3-flavors": ("Router Flavor Extension", "Routers can have a flavor"),
    "l3-ha": ("HA Router extension", "Every router is highly available"),
    "l3_agent_scheduler": ("L3 Agent Scheduler", "Which chassis carry a router"),
    "multi-provider": ("Multi Provider Network", "Networks with several segments"),
    "net-mtu": ("Network MTU", "The MTU of a network"),
    "net-mtu-writable": ("Network MTU (writable)", "The MTU of a network can be set"),
    "network-ip-availability": ("Network IP Availability", "How full a network's subnets are"),
    "network-ip-availability-details": ("Network IP Availability Details", "Pools counted apart"),
    "network-segment-range": ("Neutron Network Segment Range", "Ranges of segment ids, by project"),
    "network_availability_zone": ("Network Availability Zone", "Networks can name zones"),
    "pagination": ("Pagination support", "Lists come in pages"),
    "port-mac-address-regenerate": ("Neutron Port MAC address regenerate", "A new MAC on request"),
    "port-security": ("Port Security", "Anti-spoofing and filtering can be turned off"),
    "project-id": ("project_id field enabled", "project_id stands beside tenant_id"),
    "provider": ("Provider Network", "Networks on a chosen physical network or tunnel"),
    "quota-check-limit": ("Quota engine limit check", "A limit below the usage is refused"),
    "quota-check-limit-default": ("Quota engine limit check by default", "Unless it is forced"),
    "quota_details": ("Quota details management support", "Usage beside each limit"),
    "quotas": ("Quota management support", "Limits for each project"),
    "rbac-address-group": ("Add address_group type to RBAC", "Address groups can be shared"),
    "rbac-address-scope": ("Add address_scope type to RBAC", "Address scopes can be shared"),
    "rbac-policies": ("RBAC Policies", "Networks can be shared with chosen projects"),
    "rbac-security-groups": ("Add security_group type to network RBAC", "Groups can be shared"),
    "rbac-subnetpool": ("Add subnetpool type to RBAC", "Subnet pools can be shared"),
    "revision-if-match": ("If-Match constraints based on revision_number", "Conditional writes"),
    "router": ("Neutron L3 Router", "Routers and floating IPs"),
    "router-enable-snat": ("Router enable_snat", "A router shows whether it does SNAT"),
    "router_availability_zone": ("Router Availability Zone", "Routers can name zones"),
    "security-group": ("security-group", "Security groups and their rules"),
    "security-groups-default-rules": (
        "Default rules for security groups",
        "What new groups start with",
    ),
    "security-groups-normalized-cidr": (
        "Normalized CIDR field for security group rules",
        "A rule's prefix without host bits",
    ),
    "security-groups-remote-address-group": (
        "Remote address group id field for security group rules",
        "Rules can name an address group",
    ),
    "security-groups-rules-belongs-to-default-sg": (
        "Security group rule belongs to the project's default security group",
        "Whether a rule is in a default group",
    ),
    "security-groups-shared-filtering": (
        "Security group filtering on the shared field",
        "Finds the shared groups",
    ),
    "service-type": ("Neutron Service Type Management", "The providers of routers"),
    "sorting": ("Sorting support", "Lists can be sorted"),
    "standard-attr-description": ("standard-attr-description", "Resources have a description"),
    "standard-attr-revisions": ("Resource revision numbers", "Resources count their changes"),
    "standard-attr-tag": (
        "Tag support for resources with standard attribute",
        "Tags and their filters",
    ),
    "standard-attr-timestamp": ("Resource timestamps", "When a resource was made and changed"),
    "stateful-security-group": (
        "Stateful security group",
        "Groups can do without connection tracking",
    ),
    "subnet-external-network": (
        "Subnet belongs to an external network",
        "router:external on subnets",
    ),
    "subnet-service-types": ("Subnet service types", "Subnets reserved for kinds of port"),
    "subnet_allocation": ("Subnet Allocation", "Subnets take their prefixes from pools"),
    "subnet_onboard": ("Subnet Onboard", "Existing subnets can join a pool"),
    "subnetpool-prefix-ops": (
        "Subnet Pool Prefix Operations",
        "Prefixes are added and removed singly",
    ),
    "tag-creation": ("Tag creation extension", "Tags can be added in bulk"),
    "tag-ports-during-bulk-creation": ("Tag Ports During Bulk Creation", "Tags in a bulk of ports"),
}
_OPTIONAL = {
    Feature.PORT_FORWARDING: {
        "floating-ip-port-forwarding": ("Floating IP Port Forwarding", "Single ports are sent on"),
        "floating-ip-port-forwarding-description": ("Port forwarding description", "A description"),
        "floating-ip-port-forwarding-detail": ("Port forwarding detail", "Ids in a floating IP"),
        "floating-ip-port-forwarding-port-ranges": ("Port forwarding ranges", "Ranges of ports"),
        "expose-port-forwarding-in-fip": ("Expose Port Forwarding in FIP", "In their floating IP"),
    },
}


def advertised(features: Collection[str]) -> dict[str, tuple[str, str]]:
    groups = [_ALWAYS, *(group for feature, group in _OPTIONAL.items() if feature in features)]
    return dict(sorted(entry for group in groups for entry in group.items()))

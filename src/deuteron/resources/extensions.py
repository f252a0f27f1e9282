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
    "binding-extended": ("Port Bindings Extended", "A second binding, for migrations"),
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
    "qinq": ("QinQ networks", "Guests' tags travel inside an 802.1ad tag"),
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
    "security-groups-default-statefulness": (
        "Security Groups Default Statefulness",
        "What new groups are",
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
    "vlan-transparent": ("Vlantransparent", "Networks that carry guests' tags"),
}
_OPTIONAL = {
    Feature.PORT_FORWARDING: {
        "floating-ip-port-forwarding": ("Floating IP Port Forwarding", "Single ports are sent on"),
        "floating-ip-port-forwarding-description": ("Port forwarding description", "A description"),
        "floating-ip-port-forwarding-detail": ("Port forwarding detail", "Ids in a floating IP"),
        "floating-ip-port-forwarding-port-ranges": ("Port forwarding ranges", "Ranges of ports"),
        "expose-port-forwarding-in-fip": ("Expose Port Forwarding in FIP", "In their floating IP"),
    },
    Feature.TRUNKS: {
        "trunk": ("Trunk Extension", "Ports that carry other ports"),
        "trunk-details": ("Trunk port details", "A parent shows its subports"),
    },
    Feature.QOS: {
        "qos": ("Quality of Service", "Policies and their rules"),
        "qos-bw-limit-direction": ("Direction for QoS bandwidth limit rule", "Both ways"),
        "qos-bw-minimum-ingress": ("Ingress direction for QoS minimum bandwidth rule", "Both ways"),
        "qos-default": ("QoS default policy", "For a project's new networks"),
        "qos-fip": ("Floating IP QoS", "Policies on floating IPs"),
        "qos-gateway-ip": ("Router gateway IP QoS", "Policies on gateways"),
        "qos-port-network-policy": ("QoS port network policy ID", "A port shows its network's"),
        "qos-pps": ("QoS Rule Type Packet per Second Extension", "Not enforced by OVN"),
        "qos-pps-minimum": ("QoS minimum packet rate rule", "Not enforced by OVN"),
        "qos-pps-minimum-rule-alias": ("QoS minimum packet rate rule alias", "By id alone"),
        "qos-rule-type-details": ("Details of QoS rule types", "Their parameters"),
        "qos-rule-type-filter": ("Allow to filter the list of QoS rule types", "All of them"),
        "qos-rules-alias": ("Quality of Service rules alias API", "Rules by id alone"),
        "port-resource-request": ("Port Resource Request", "What a port asks of Placement"),
    },
    Feature.REQUEST_GROUPS: {
        "port-resource-request-groups": ("Port Resource Request Groups", "In groups")
    },
    Feature.SEGMENTS: {
        "segment": ("Segment", "Routed networks"),
        "ip_allocation": ("IP Allocation", "Addresses may wait for a host"),
        "l2_adjacency": ("L2 Adjacency", "Whether a network is routed"),
        "segments-peer-subnet-host-routes": (
            "Segments peer-subnet host routes",
            "To other segments",
        ),
        "standard-attr-segment": ("Standard Attribute Segment Extension", "Revisions and times"),
        "subnet-segmentid-writable": ("Subnet SegmentID (writable)", "A network can become routed"),
    },
    Feature.LOGS: {"logging": ("Logging API Extension", "Logs of security groups' packets")},
    Feature.PVLAN: {"pvlan": ("Private VLAN", "Isolated and community ports")},
    Feature.DNS: {"dns-integration": ("DNS Integration", "Names of ports and floating IPs")},
    Feature.DNS_OF_PORTS: {"dns-domain-ports": ("dns_domain for ports", "A port's own zone")},
    Feature.DNS_OF_SUBNETS: {
        "subnet-dns-publish-fixed-ip": ("Subnet DNS publish fixed IP", "On request")
    },
    Feature.DNS_KEYWORDS: {
        "dns-integration-domain-keywords": (
            "DNS domain names with keywords allowed",
            "Such as <project_id>",
        )
    },
    Feature.DEVICE_PROFILE: {"port-device-profile": ("Port device profile", "For accelerators")},
    Feature.HARDWARE_OFFLOAD: {
        "port-hardware-offload-type": ("Port hardware offload", "switchdev")
    },
    Feature.NUMA: {
        "port-numa-affinity-policy": ("Port NUMA affinity policy", "For Nova's scheduler"),
        "port-numa-affinity-policy-socket": (
            'Port NUMA affinity policy "socket"',
            "One more policy",
        ),
    },
    Feature.TRUSTED: {"port-trusted-vif": ("Port trusted vif", "Trusted virtual functions")},
    Feature.UPLINK_STATUS: {
        "uplink-status-propagation": ("Uplink status propagation extension", "For SR-IOV"),
        "uplink-status-propagation-updatable": (
            "Uplink status propagation updatable extension",
            "It can change",
        ),
    },
}


def advertised(features: Collection[str]) -> dict[str, tuple[str, str]]:
    groups = [_ALWAYS, *(group for feature, group in _OPTIONAL.items() if feature in features)]
    return dict(sorted(entry for group in groups for entry in group.items()))

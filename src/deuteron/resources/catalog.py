"""Everything that is served. An extension is listed once it works."""

from deuteron.resources.networks.declaration import NETWORKS
from deuteron.resources.ports.declaration import PORTS
from deuteron.resources.security_groups.declaration import SECURITY_GROUP_RULES, SECURITY_GROUPS
from deuteron.resources.subnets.declaration import SUBNETS

CORE = (NETWORKS, SUBNETS, PORTS)
RESOURCES = (*CORE, SECURITY_GROUPS, SECURITY_GROUP_RULES)

# By alias: its name, and what it adds.
EXTENSIONS = {
    "binding": ("Port Binding", "The host of a port, and how to plug it there"),
    "empty-string-filtering": ("Empty String Filtering", "Filters match empty values too"),
    "filter-validation": ("Filter parameters validation", "Unknown filters are refused"),
    "ip-substring-filtering": ("IP address substring filtering", "Finds ports by part of an IP"),
    "multi-provider": ("Multi Provider Network", "Networks with several segments"),
    "net-mtu": ("Network MTU", "The MTU of a network"),
    "net-mtu-writable": ("Network MTU (writable)", "The MTU of a network can be set"),
    "pagination": ("Pagination support", "Lists come in pages"),
    "port-mac-address-regenerate": ("Neutron Port MAC address regenerate", "A new MAC on request"),
    "port-security": ("Port Security", "Anti-spoofing and filtering can be turned off"),
    "project-id": ("project_id field enabled", "project_id stands beside tenant_id"),
    "provider": ("Provider Network", "Networks on a chosen physical network or tunnel"),
    "revision-if-match": ("If-Match constraints based on revision_number", "Conditional writes"),
    "security-group": ("security-group", "Security groups and their rules"),
    "security-groups-normalized-cidr": (
        "Normalized CIDR field for security group rules",
        "A rule's prefix without host bits",
    ),
    "security-groups-rules-belongs-to-default-sg": (
        "Security group rule belongs to the project's default security group",
        "Whether a rule is in a default group",
    ),
    "sorting": ("Sorting support", "Lists can be sorted"),
    "standard-attr-description": ("standard-attr-description", "Resources have a description"),
    "standard-attr-revisions": ("Resource revision numbers", "Resources count their changes"),
    "standard-attr-timestamp": ("Resource timestamps", "When a resource was made and changed"),
}

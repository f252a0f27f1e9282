"""The names under which a port is known."""

from ipaddress import ip_address

# As `dns_domain`, it means that ports have no names.
NO_DOMAIN = "openstacklocal"


def absolute(domain: str) -> str:
    return domain and f"{domain.removesuffix('.')}."


def allows_names(configured_domain: str) -> bool:
    return configured_domain.removesuffix(".") not in ("", NO_DOMAIN)


def full_name(name: str, domain: str) -> str:
    return name if name.endswith(".") or not domain else f"{name}.{absolute(domain)}"


def nameless(address: str) -> str:
    return "host-" + address.replace(".", "-").replace(":", "-")


def reverse_name(address: str) -> str:
    return ip_address(address).reverse_pointer

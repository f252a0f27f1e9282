"""Short ways to say the usual requests."""

MISSING = "00000000-0000-4000-8000-000000000000"


def provider(network_type=None, physnet=None, tag=None):
    names = ("network_type", "physical_network", "segmentation_id")
    values = zip(names, (network_type, physnet, tag), strict=True)
    return {f"provider:{name}": value for name, value in values if value is not None}


def geneve_network(t, tag, **values):
    return t.create("networks", provider("geneve", tag=tag), **values)


def subnet(t, network, cidr, **values):
    required = {"network_id": network["id"], "ip_version": 6 if ":" in cidr else 4}
    return t.create("subnets", required, cidr=cidr, **values)


def at(*addresses):
    return [{"ip_address": address} for address in addresses]

"""An API client with a project of its own, and short ways to make the usual things."""

import uuid

import pytest

from deuteron.lab import nova
from deuteron.lab.client import ApiClient, Refused
from deuteron.lab.hosts import PHYSNET
from deuteron.lab.processes import wait_for


class Project(ApiClient):
    def __init__(self, lab, project_id=None, roles="admin,service", server=None):
        self.id = project_id or uuid.uuid4().hex
        self.lab = lab
        super().__init__((server or lab.server).port, {"X-Project-Id": self.id, "X-Roles": roles})

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()

    def network(self, *cidrs, **values):
        network = self.create("networks", values)
        for cidr in cidrs:
            self.subnet(network, cidr)
        return self.get(f"networks/{network['id']}")

    def subnet(self, network, cidr, **values):
        version = 6 if ":" in cidr else 4
        return self.create(
            "subnets", values, network_id=network["id"], ip_version=version, cidr=cidr
        )

    def port(self, network, values=None, **more):
        return self.create("ports", values, network_id=network["id"], **more)

    def rule(self, group, **values):
        return self.create(
            "security-group-rules",
            {"direction": "ingress", **values},
            security_group_id=group["id"],
        )

    def bound_port(self, network, host, **values):
        """Of a server that Nova knows."""
        server = nova.Server(str(uuid.uuid4()), "vm", self.id, host)
        self.lab.nova.servers[server.id] = server
        owner = {"device_id": server.id, "device_owner": "compute:nova"}
        return self.port(network, {"binding:host_id": host, **owner}, **values)

    def router(self, public=None, *networks, **values):
        gateway = {"external_gateway_info": public and {"network_id": public["id"]}}
        router = self.create("routers", {**gateway, **values})
        for subnet_id in (id_ for network in networks for id_ in network["subnets"]):
            self.act(router, "add_router_interface", subnet_id=subnet_id)
        return router

    def act(self, router, action, /, **body):
        return self.call("PUT", f"routers/{router['id']}/{action}", body)

    def public_network(self, cidr="203.0.113.0/24", physnet=PHYSNET):
        wire = {"provider:network_type": "flat", "provider:physical_network": physnet}
        network = self.network(**{"router:external": True}, **(wire if physnet else {}))
        self.subnet(network, cidr, enable_dhcp=False)
        return self.get(f"networks/{network['id']}")

    def floating_ip(self, public, port_id=None):
        return self.create("floatingips", floating_network_id=public["id"], port_id=port_id)

    def gateway_port(self, router):
        return self.get("ports", device_id=router["id"], device_owner="network:router_gateway")[0]

    def status(self, port):
        return self.get(f"ports/{port['id']}")["status"]

    def wait_for_status(self, port, status):
        wait_for(f"port to be {status}", lambda: self.status(port) == status)


def refusal(call, *args, **kwargs):
    with pytest.raises(Refused) as raised:
        call(*args, **kwargs)
    return raised.value


def addresses(port):
    return [entry["ip_address"] for entry in port["fixed_ips"]]

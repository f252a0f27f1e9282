"""An API client with a project of its own, and short ways to make the usual things."""

import uuid

import pytest

from deuteron.lab import nova
from deuteron.lab.client import ApiClient, Refused
from deuteron.lab.processes import wait_for


class Project(ApiClient):
    def __init__(self, lab, project_id=None, roles="admin,service"):
        self.id = project_id or uuid.uuid4().hex
        self.lab = lab
        super().__init__(lab.server.port, {"X-Project-Id": self.id, "X-Roles": roles})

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

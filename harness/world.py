"""One project's samples, made on first use, and the request that a route takes on them."""

import re
import uuid
from functools import cached_property
from typing import Any, NamedTuple

import pytest

from deuteron.core.api.routes import routes
from deuteron.core.config.plugins import Plugin
from deuteron.core.resources import catalog
from deuteron.features.evpn.service import EVPN_PLUGIN
from deuteron.features.ovn_bgp.options import OVN_BGP_PLUGIN
from deuteron.lab.processes import wait_for
from deuteron.registry import REGISTRY
from harness import vpn
from harness.chassis import FakeChassis
from harness.personas import SERVICES
from harness.project import Project
from harness.samples import CALLS, SAMPLES

# These need OVN 26.03. The first also allows only one flat network, and each world has its own.
_PLUGINS = [each for each in REGISTRY.all(Plugin) if each not in (OVN_BGP_PLUGIN, EVPN_PLUGIN)]
ROUTES = list(routes(REGISTRY, _PLUGINS))
RESOURCES = {resource.name: resource for resource in catalog.served_resources(REGISTRY, _PLUGINS)}
EVERY_FEATURE = {
    "DEFAULT": {
        "service_plugins": ",".join(name for each in _PLUGINS for name in each.service_plugins),
        "dns_domain": "cloud.test",
    },
    "ml2": {
        "extension_drivers": ",".join(name for each in _PLUGINS for name in each.extension_drivers)
    },
}
# The project of what an operator provides for all.
_OPERATOR = "operator"


class Request(NamedTuple):
    method: str
    path: str
    body: Any
    status: int
    who: frozenset


def key_of(route):
    return f"{route.method} {route.path.removeprefix('/v2.0/')}"


def sample_of(resource):
    if resource.name not in SAMPLES:
        pytest.fail(f"Add {resource.name!r} to SAMPLES in tests/support/samples.py")
    return SAMPLES[resource.name]


def is_tagging(route):
    return "/{id}/tags" in route.path


def is_crud(route):
    return route.resource and re.search(rf"/{route.resource.path}(/{{\w+}})?$", route.path)


class World:
    def __init__(self, lab):
        self.lab, self.admin, self.ids = lab, Project(lab), {}
        self.project = self.admin.id

    def __enter__(self):
        return self

    def __exit__(self, *_):
        if "_chassis" in vars(self):
            self._chassis.remove()
        self.admin.close()

    def __getattr__(self, name):
        if name not in RESOURCES:
            raise AttributeError(name)
        if name not in self.ids:
            resource = RESOURCES[name]
            made = sample_of(resource).values(self)
            if resource.create:
                made = self.admin.call("POST", self.collection(resource), {name: made})["id"]
            self.ids[name] = made
        return self.ids[name]

    def collection(self, resource):
        return f"{self.path(resource.parent)}/{resource.path}" if resource.under else resource.path

    def path(self, resource):
        return f"{self.collection(resource)}/{getattr(self, resource.name)}"

    def shown(self, name):
        return self.admin.get(self.path(RESOURCES[name]))

    def state(self):
        """All that a refused request must leave as it is."""
        paths = [self.path(RESOURCES[name]) for name in self.ids]
        paths.append(f"quotas/{self.project}/details")
        return [self.admin.request("GET", path).body for path in paths]

    def route(self, method, name):
        return next(
            r for r in ROUTES if r.method == method and is_crud(r) and r.resource.name == name
        )

    def request_for(self, route):
        if is_tagging(route):
            return self._tagging(route)
        if is_crud(route):
            return self._crud(route)
        if (call := CALLS.get(key_of(route))) is None:
            pytest.fail(f"Add {key_of(route)!r} to CALLS in tests/support/samples.py")
        args = call.before(self)
        path = self._filled(route.path, args if isinstance(args, dict) else {})
        return Request(route.method, path, call.body(self), call.status or route.status, call.who)

    def _crud(self, route):
        resource, sample, body = route.resource, sample_of(route.resource), None
        if route.method == "POST":
            body = {resource.name: sample.values(self)}
        elif route.method == "PUT":
            label = "name" if "name" in resource.fields else "description"
            body = {resource.name: sample.change(self) if sample.change else {label: "new"}}
        elif route.method == "GET":
            self.path(resource)
        path = self.path(resource) if route.path.endswith("}") else self.collection(resource)
        who = sample.read if route.method == "GET" else sample.write
        return Request(route.method, f"/v2.0/{path}", body, route.status, who)

    def _tagging(self, route):
        sample = sample_of(route.resource)
        self.admin.call("PUT", f"{self.path(route.resource)}/tags", {"tags": ["old"]})
        path = self._filled(route.path, {"tag": "new" if route.method == "PUT" else "old"})
        who = (sample.read if route.method == "GET" else sample.write) - SERVICES
        return Request(route.method, path, route.body and {"tags": ["new"]}, route.status, who)

    def _filled(self, template, args):
        def value(match):
            collection, variable = match.groups()
            owners = (r.name for r in RESOURCES.values() if r.path.rpartition("/")[2] == collection)
            name = next(owners, variable.removesuffix("_id"))
            return f"{collection}/{args.get(variable) or getattr(self, name)}"

        filled = re.sub(r"([\w-]+)/{(\w+)[^}]*}", value, template)
        return re.sub(r"{(\w+)[^}]*}", lambda match: args[match[1]], filled)

    @cached_property
    def public(self):
        with Project(self.lab, _OPERATOR) as operator:
            return operator.public_network(physnet=self.project)["id"]

    @cached_property
    def gateway(self):
        self.admin.update(
            f"routers/{self.router}", external_gateway_info={"network_id": self.public}
        )
        return self.admin.gateway_port({"id": self.router})["id"]

    @cached_property
    def interface(self):
        self.admin.act({"id": self.router}, "add_router_interface", subnet_id=self.subnet)
        on_the_network = self.admin.get("ports", device_id=self.router, network_id=self.network)
        return on_the_network[0]["id"]

    @cached_property
    def _chassis(self):
        wiring = {"physnets": [self.project], "gateway": True, "zones": ["zone"]}
        return FakeChassis(self.lab.ovn, self.lab.central.sb.remote, **wiring)

    @cached_property
    def agent(self):
        name = self._chassis.name
        wait_for("the agent", lambda: self.admin.get("agents", id=name))
        return name

    @cached_property
    def vpn_agent(self):
        """It runs the sample router's VPN."""
        id_, _ = vpn.register_agent(self._chassis)
        wait_for("the VPN agent", lambda: self.admin.get("agents", id=id_))
        return self.vpnservice and id_

    @cached_property
    def host(self):
        return self.agent and self._chassis.host

    @cached_property
    def subport(self):
        return self.admin.port({"id": self.network})["id"]

    @cached_property
    def hosted_router(self):
        path = self.agent and self.gateway and f"routers/{self.router}/l3-agents"
        wait_for("the router's chassis", lambda: self.admin.get(path, id=self.agent))
        return self.router

    @cached_property
    def own_quota(self):
        self.admin.call("PUT", f"quotas/{self.project}", {"quota": {"port": 55}})

    @cached_property
    def cloud_defaults(self):
        if not self.admin.get("subnetpools", is_default=True):
            self.admin.update(f"networks/{self.public}", is_default=True)
            pool = {"prefixes": ["10.128.0.0/9"], "default_prefixlen": 26, "shared": True}
            self.admin.create("subnetpools", pool, name="default", is_default=True)

    @cached_property
    def topology(self):
        _ = self.cloud_defaults
        self.ids["network"] = self.admin.get(f"auto-allocated-topology/{self.project}")["id"]


def unknown_id():
    return str(uuid.uuid4())

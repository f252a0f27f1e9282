"""Horizon, in Chromium, lists, creates and draws a project's networks and routers"""

import json
import secrets
from pathlib import Path

from harness.keystone import TOOLS
from tools import arguments
from tools.conformance import environments
from tools.conformance.clients.stage import ClientStage, run_checks

_PROGRAMS = TOOLS / "horizon/bin"
_BROWSER = Path(__file__).with_name("horizon_browser.py")


def add_arguments(parser):
    arguments.add_out(parser)


def run(args):
    environments.install("horizon", "apt:chromium", "apt:chromium-driver")
    return run_checks(Stage, CHECKS, args.out / "horizon")


class Stage(ClientStage):
    def __init__(self, lab, keystone, out):
        super().__init__(lab, keystone, out, "horizon", "chromedriver")
        self.start_deuteron()
        self._start_horizon()
        driver = ["chromedriver", f"--port={self.ports['chromedriver']}"]
        self.spawn("chromedriver", driver, {"TMPDIR": str(lab.home)})
        for name in ("horizon", "chromedriver"):
            self.wait_until_listening(name)

    def browse(self, step, **values):
        """Logs in, and returns what this method of `horizon_browser.Dashboard` returns."""
        request = {
            "driver": f"http://127.0.0.1:{self.ports['chromedriver']}",
            "horizon": f"http://127.0.0.1:{self.ports['horizon']}",
            "login": {"username": self.user.name, "password": self.keystone.password},
            "screenshot": f"{self.out}/{step}.png",
            "step": step,
            "values": values,
        }
        (path := self.home / "step.json").write_text(json.dumps(request))
        # -P keeps this folder's modules from hiding installed ones.
        return json.loads(self.command([_PROGRAMS / "python", "-P", _BROWSER, path]))

    def _start_horizon(self):
        settings = {
            "OPENSTACK_KEYSTONE_URL": self.keystone.url,
            "SECRET_KEY": secrets.token_hex(32),
            "DEBUG": False,
            "ALLOWED_HOSTS": ["127.0.0.1"],
            "CACHES": {"default": {"BACKEND": "django.core.cache.backends.locmem.LocMemCache"}},
            "STATIC_ROOT": str(self.home / "static"),
            "COMPRESS_OFFLINE": True,
            "AVAILABLE_THEMES": [("default", "Default", "themes/default")],
        }
        (package := self.home / "local").mkdir()
        (package / "__init__.py").touch()
        lines = (f"{name} = {value!r}\n" for name, value in settings.items())
        (package / "local_settings.py").write_text("".join(lines))
        env = {
            "PYTHONPATH": str(self.home),
            "DJANGO_SETTINGS_MODULE": "openstack_dashboard.settings",
        }
        admin = _PROGRAMS / "django-admin"
        self.command([admin, "collectstatic", "--noinput"], env)
        self.command([admin, "compress"], env)
        address = f"127.0.0.1:{self.ports['horizon']}"
        self.spawn("horizon", [admin, "runserver", "--insecure", "--noreload", address], env)


def networks_are_listed(stage):
    network = stage.api.create("networks", name="older")
    stage.api.create("subnets", network_id=network["id"], ip_version=4, cidr="10.1.0.0/24")
    stage.lab.api.create("networks", name="another project's")
    rows = stage.browse("list_networks")
    assert set(rows) == {"older", "public"}, rows
    assert "10.1.0.0/24" in rows["older"], rows


def a_network_is_created(stage):
    rows = stage.browse("create_network", name="front", cidr="10.0.0.0/24")
    assert all(text in rows["front"] for text in ("10.0.0.0/24", "Active")), rows
    (subnet,) = stage.api.get("subnets", network_id=stage.named("networks", "front")["id"])
    assert (subnet["cidr"], subnet["gateway_ip"]) == ("10.0.0.0/24", "10.0.0.1")


def a_router_is_created(stage):
    rows = stage.browse("create_router", name="edge", network_id=stage.public["id"])
    assert all(text in rows["edge"] for text in ("public", "Active")), rows
    gateway = stage.named("routers", "edge")["external_gateway_info"]
    assert gateway["network_id"] == stage.public["id"]


def an_interface_is_added(stage):
    router, network = stage.named("routers", "edge"), stage.named("networks", "front")
    rows = stage.browse("add_interface", router_id=router["id"], subnet_id=network["subnets"][0])
    assert any("10.0.0.1" in text for text in rows.values()), rows
    assert stage.api.get("ports", device_id=router["id"], network_id=network["id"])


def the_topology_is_drawn(stage):
    graph = stage.browse("show_topology")
    assert sorted(graph["nodes"]) == ["edge", "front", "older", "public"], graph
    assert sorted(graph["links"]) == [["edge", "front"], ["edge", "public"]], graph


CHECKS = (
    networks_are_listed,
    a_network_is_created,
    a_router_is_created,
    an_interface_is_added,
    the_topology_is_drawn,
)

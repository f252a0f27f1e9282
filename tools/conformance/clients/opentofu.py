"""OpenTofu applies, changes and destroys a project's networks, and sees no drift"""

import shutil

from deuteron.lab.processes import LabError
from harness import debian
from harness.keystone import TOOLS
from tools import arguments
from tools.conformance.clients.stage import FILES, ClientStage, run_checks

_PACKAGES = ("opentofu=1.11.5", "terraform-provider-openstack=1.31.0")
_PREFIX = TOOLS.resolve() / "opentofu"


def add_arguments(parser):
    arguments.add_out(parser)


def run(args):
    _install()
    return run_checks(Stage, CHECKS, args.out / "opentofu")


def _install():
    records = (f"conda-meta/{package.replace('=', '-')}-*.json" for package in _PACKAGES)
    if all(any(_PREFIX.glob(record)) for record in records):
        return
    if not shutil.which("micromamba"):
        raise LabError("Install micromamba, which fetches OpenTofu and its provider")
    print(f"Installing OpenTofu into {_PREFIX}", flush=True)
    create = ["micromamba", "create", "--yes", "--quiet", f"--prefix={_PREFIX}"]
    # The provider's package would bring Terraform along.
    debian.run([*create, "--override-channels", "--channel=conda-forge", "--no-deps", *_PACKAGES])


class Stage(ClientStage):
    def __init__(self, lab, keystone, out):
        super().__init__(lab, keystone, out)
        self.start_deuteron()
        shutil.copy(FILES / "main.tf", self.home)
        self._env |= {**self.write_clouds_file(), "CHECKPOINT_DISABLE": "1"}
        # With a folder of plug-ins, it asks no registry.
        self.tofu("init", f"-plugin-dir={_PREFIX}/plugins")

    def tofu(self, verb, *words):
        program = [_PREFIX / "bin/tofu", f"-chdir={self.home}"]
        return self.command([*program, verb, "-no-color", "-input=false", *words])

    def expect_empty_plan(self, *words):
        assert "No changes." in self.tofu("plan", "-detailed-exitcode", *words)


def apply_creates_the_resources(stage):
    stage.tofu("apply", "-auto-approve")
    port, router = stage.named("ports", "web"), stage.named("routers", "edge")
    (floating_ip,) = stage.api.get("floatingips")
    assert (floating_ip["port_id"], floating_ip["router_id"]) == (port["id"], router["id"])
    assert port["security_groups"] == [stage.named("security-groups", "web")["id"]]
    assert router["routes"] == [{"destination": "10.9.0.0/24", "nexthop": "10.0.0.9"}]
    assert stage.named("subnets", "back")["cidr"] == "10.1.0.0/26"
    assert [each["segmentation_id"] for each in stage.named("trunks", "web")["sub_ports"]] == [100]


def a_second_plan_is_empty(stage):
    stage.expect_empty_plan()


def a_change_is_applied_in_place(stage):
    before = stage.named("ports", "web")
    stage.tofu("apply", "-auto-approve", "-var=generation=2")
    after = stage.named("ports", "web")
    assert (after["id"], after["tags"]) == (before["id"], ["generation-2"])
    assert [pair["ip_address"] for pair in after["allowed_address_pairs"]] == ["10.0.0.202"]
    stage.expect_empty_plan("-var=generation=2")


def destroy_leaves_nothing(stage):
    stage.tofu("destroy", "-auto-approve", "-var=generation=2")
    assert not (left := stage.resources()), left


CHECKS = (
    apply_creates_the_resources,
    a_second_plan_is_empty,
    a_change_is_applied_in_place,
    destroy_leaves_nothing,
)

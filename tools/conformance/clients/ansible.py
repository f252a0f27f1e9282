"""Ansible's openstack.cloud modules build a project's networks, and a second run changes nothing"""

import re

from harness.keystone import TOOLS
from tools import arguments
from tools.conformance import environments
from tools.conformance.clients.stage import FILES, ClientStage, run_checks

_PROGRAMS = TOOLS / "ansible/bin"


def add_arguments(parser):
    arguments.add_out(parser)


def run(args):
    environments.install("ansible")
    return run_checks(Stage, CHECKS, args.out / "ansible")


class Stage(ClientStage):
    def __init__(self, lab, keystone, out):
        super().__init__(lab, keystone, out)
        self.start_deuteron()
        # An empty file keeps the machine's own settings out.
        (settings := self.home / "ansible.cfg").touch()
        self._env |= {
            **self.write_clouds_file(),
            "ANSIBLE_CONFIG": str(settings),
            "LC_ALL": "C.UTF-8",
        }

    def play(self, playbook):
        """Returns how many tasks ran, and how many of them changed something."""
        python = f"--extra-vars=ansible_python_interpreter={_PROGRAMS}/python"
        local = ["--inventory=localhost,", "--connection=local", python]
        output = self.command([_PROGRAMS / "ansible-playbook", *local, FILES / playbook])
        return tuple(map(int, re.search(r"ok=(\d+) +changed=(\d+)", output).groups()))


def the_first_run_creates_the_resources(stage):
    stage.tasks, changed = stage.play("create.yaml")
    assert changed == stage.tasks
    port, router = stage.named("ports", "web"), stage.named("routers", "edge")
    group = stage.named("security-groups", "web")
    assert port["security_groups"] == [group["id"]]
    assert {80, 22} <= {rule["port_range_min"] for rule in group["security_group_rules"]}
    assert router["external_gateway_info"]["network_id"] == stage.public["id"]
    assert len(stage.api.get("ports", device_id=router["id"], network_id=port["network_id"])) == 2
    assert [each["segmentation_id"] for each in stage.named("trunks", "web")["sub_ports"]] == [100]


def a_second_run_changes_nothing(stage):
    before = stage.resources()
    assert stage.play("create.yaml") == (stage.tasks, 0)
    assert stage.resources() == before


def deleting_leaves_nothing(stage):
    stage.play("delete.yaml")
    assert not (left := stage.resources()), left


CHECKS = (
    the_first_run_creates_the_resources,
    a_second_run_changes_nothing,
    deleting_leaves_nothing,
)

"""A read takes the same statements for many rows as for one."""

import asyncio

from falcon.testing import ASGIConductor

from deuteron.core.api.app import create_app
from deuteron.core.cluster.roles import Role
from deuteron.server.api_worker import ApiWorker
from deuteron.settings import read_settings
from harness.personas import ROLES
from harness.statements import listen
from harness.world import RESOURCES


def statements(lab, paths, headers):
    """Of each read, on a worker in this process."""

    async def measure():
        runner = ApiWorker(read_settings([lab.server.file]), {Role.API}, "none").runner
        seen, counts = [], {}
        listen(runner.database, seen.append)
        async with ASGIConductor(create_app(runner, diagnose=None), headers) as api:
            for path in paths:
                seen.clear()
                assert (await api.simulate_get(f"/v2.0/{path}")).status_code == 200, path
                counts[path] = len(seen)
        runner.database.close()
        return counts

    return asyncio.run(measure())


def test_no_list_costs_more_statements_with_more_rows(full_lab, new_world):
    def populate():
        world = new_world()
        for name in RESOURCES:
            getattr(world, name)
        return world

    world = populate()
    world.admin.get("security-groups")
    paths = [world.collection(resource) for resource in RESOURCES.values()]
    headers = {"X-Project-Id": world.project}
    few = statements(full_lab, paths, headers)
    populate(), populate()
    assert statements(full_lab, paths, headers) == few


def test_policy_and_large_groups_cost_a_reader_no_statements(full_lab, new_world):
    world, owner = new_world(), new_world()
    owner.admin.update(f"networks/{owner.subnet and owner.network}", shared=True)
    world.admin.update(f"quotas/{world.project}", security_group=-1, security_group_rule=-1)
    world.admin.get("security-groups")
    group = f"security-groups/{world.security_group}"
    paths = ["subnets", "security-groups", group, f"{group}?fields=name"]
    headers = {"X-Project-Id": world.project, "X-Roles": ROLES["reader"]}
    few = statements(full_lab, paths, headers)

    prefixes = [f"10.1.{n}.0/24" for n in range(150)]
    rule = {"security_group_id": world.security_group, "direction": "ingress"}
    subnet = {"network_id": owner.network, "ip_version": 4, "enable_dhcp": False}
    for client, path, items in (
        (world, "security-group-rules", [{**rule, "remote_ip_prefix": p} for p in prefixes]),
        (world, "security-groups", [{}] * 30),
        (owner, "subnets", [{**subnet, "cidr": p} for p in prefixes[:50]]),
    ):
        client.admin.call("POST", path, {path.replace("-", "_"): items})
    assert statements(full_lab, paths, headers) == few
    assert few[f"{group}?fields=name"] == 1 < few[group]

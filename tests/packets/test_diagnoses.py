"""A diagnosis must not be sure of what is wrong, or of what it has not seen."""

import json
import uuid

import pytest

from deuteron.lab.processes import wait_for
from harness.command import deuteron, deuteron_json
from harness.project import Project, addresses, refusal
from harness.tracing import tracer


def steps(said, name):
    return [step for step in said["steps"] if step["name"] == name]


def traced(api, source, target, port=80, **more):
    return api.create("traces", source=source, target=target, protocol="tcp", port=port, **more)


def checks(api):
    return {each["name"]: each for each in api.get("checks")}


def wait_for_agents(api, count):
    wait_for("the agents", lambda: f"on {count} of" in checks(api)["tunnels"]["text"], 40)


@pytest.fixture
def pair(project, boot):
    """On two hosts, in one group."""
    wait_for_agents(project, 2)
    network = project.network("10.0.0.0/24")
    return network, boot(network, 0, "web-1"), boot(network, 1, "db-1")


def test_every_member_of_a_balancer_is_traced(lab, project, public, pair, boot, settle):
    network, *members = pair
    router, name = project.router(public, network), str(uuid.uuid4())
    wait_for("the gateway", lambda: project.gateway_port(router)["binding:host_id"])
    vip = project.port(network, device_owner="ovn-lb:vip", admin_state_up=False)
    floating_ip = project.floating_ip(public, vip["id"])
    outer, (inner,) = floating_ip["floating_ip_address"], addresses(vip)
    explain = f"explanations/floatingip/{floating_ip['id']}"
    assert (
        project.get(explain)["cause"] == checks(project)["balancers"]["cause"] == "no_load_balancer"
    )
    assert "octavia-ovn-db-sync-util" in checks(project)["balancers"]["advice"]

    pool = ",".join(f"{each.ip}:8080" for each in members)
    for command in (
        *(("lb-add", name, f"{address}:80", pool) for address in (inner, outer)),
        ("set", "Load_Balancer", name, f'external_ids:"neutron:vip_port_id"={vip["id"]}'),
        ("lr-lb-add", f"neutron-{router['id']}", name),
        ("ls-lb-add", f"neutron-{network['id']}", name),
    ):
        lab.central.nbctl(*command)
    project.rule({"id": members[0].port["security_groups"][0]}, protocol="tcp")
    settle()
    try:
        assert project.get(explain)["cause"] is None
        assert checks(project)["balancers"]["state"] == "ok"
        trace = tracer(lab)
        for source, target in ("198.51.100.7", outer), (members[0].port_id, inner):
            said = trace(source, target, "tcp", 80)
            assert said.passes, said
            texts = {(step.name, step.text) for step in said.steps}
            assert {("member", f"{each.ip} port 8080") for each in members} < texts
            assert ("balancer", f"load balancer {name} has 2 member(s) for it") in texts
        assert trace("198.51.100.7", outer, "tcp", 81).cause == "no_listener"
        project.update(f"ports/{members[1].port_id}", security_groups=[])
        settle()
        assert trace("198.51.100.7", outer, "tcp", 80).cause == "no_ingress_rule"
    finally:
        lab.central.nbctl("lb-del", name)
        project.delete(f"floatingips/{floating_ip['id']}")
        project.delete(f"ports/{vip['id']}")


def test_a_cut_underlay_is_found(lab, project, pair):
    _, web, db = pair
    for kind in {"protocol": "tcp", "port": 80}, {"protocol": "udp", "port": 53}, {}:
        said = project.create("traces", kind, source=web.port_id, target=db.port_id, live=True)
        assert said["passes"]
        assert steps(said, "probe")[0]["text"].startswith(f"it arrived at port {db.port_id}")

    db.host.set_link("underlay", is_up=False)
    try:
        wait_for("doctor", lambda: "host-2" in checks(project)["tunnels"]["text"])
        said = traced(project, web.port_id, db.port_id, live=True)
    finally:
        db.host.set_link("underlay", is_up=True)
        wait_for("the tunnels", lambda: checks(project)["tunnels"]["state"] == "ok")
    assert (said["passes"], said["cause"]) == (False, "tunnel_down")
    assert "last seen leaving host-1" in steps(said, "probe")[0]["text"]


def test_without_an_agent_the_tunnel_is_said_to_be_unchecked(lab, pair):
    _, web, db = pair
    said = "no `deuteron agent` runs on host-2"
    db.host.agent.kill()
    try:
        wait_for_agents(lab.api, 1)
        assert said in json.dumps(traced(lab.api, web.port_id, db.port_id))
        done = deuteron(lab, "trace", web.port_id, db.port_id)
    finally:
        db.host.agent.start()
    assert done.stdout.endswith("The tunnel was not checked.\n")


def test_a_member_learns_nothing_of_hosts_or_of_other_projects(lab, project, pair, settle):
    network, web, db = pair
    with Project(lab, project.id, "member,reader") as member, Project(lab) as other:
        stranger = other.port(other.network("10.0.0.0/24"), name="web-1")
        seen = [member.get("explanations/port/web-1"), traced(member, "web-1", db.port_id)]
        assert (seen[0]["cause"], seen[1]["passes"]) == (None, True)
        assert refusal(member.get, f"explanations/port/{stranger['id']}").status == 404
        assert refusal(traced, member, stranger["id"], db.port_id).status == 404
        assert refusal(traced, member, "10.9.9.8", "10.9.9.9").status == 404
        assert refusal(traced, member, "web-1", db.port_id, live=True).status == 403

        # The stranger's address is also that of an own port, which opens no way to the stranger.
        assert stranger["id"] not in json.dumps(traced(member, "198.51.100.7", web.ip))

        neighbour = project.port(network, project_id=other.id, name="secret")
        settle()
        seen.append(traced(member, "web-1", addresses(neighbour)[0]))
        assert seen[-1]["cause"] == "elsewhere"
        for word in ("host-", "secret", neighbour["id"], *neighbour["security_groups"]):
            assert word not in json.dumps(seen)


def test_an_older_ovn_trace_is_refused_and_json_tells_that_from_a_fault(lab, pair, tmp_path):
    (program := tmp_path / "bin" / "ovn-trace").parent.mkdir()
    program.write_text("#!/bin/sh\necho ovn-trace 22.03.2\n")
    program.chmod(0o755)
    _, web, db = pair
    said = deuteron_json(lab, "trace", web.port_id, db.port_id, f"--ovn-prefix={tmp_path}")
    assert "is of OVN 22.03" in said["error"]["message"]

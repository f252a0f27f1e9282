"""One node's life, in order."""

from deuteron.lab.hosts import PHYSNET
from deuteron.lab.processes import wait_for
from harness import switch
from tools.conformance.ironic.stage import (
    BOOT_SERVER,
    MAC,
    OWN_VLAN,
    PARKING_VLAN,
    PROVISIONING_VLAN,
)

_AS_IPXE = ("-x", "0xaf:130101")


def _wait_for_vlan(stage, vlan):
    wait_for(f"VLAN {vlan}", lambda: stage.switch.vlans(stage.link) == (vlan, set()), 60)


def _expect_network_boot(stage, address_prefix):
    lease = stage.machine.lease()
    assert lease["ip"].startswith(address_prefix), lease
    assert (lease["bootfile"], lease["tftp"]) == ("snponly.efi", BOOT_SERVER), lease
    assert stage.machine.lease(10, *_AS_IPXE)["bootfile"].startswith(stage.files_url)


def _set(stage, **values):
    stage.ask(
        "PATCH",
        "nodes/machine",
        [{"op": "add", "path": f"/{name}", "value": value} for name, value in values.items()],
    )


def the_agent_reports_an_enrolled_node(stage):
    images = {"deploy_kernel": stage.image, "deploy_ramdisk": stage.image}
    node = stage.ask(
        "POST", "nodes", {"name": "machine", "driver": "fake-hardware", "driver_info": images}
    )
    cable = {"switch_id": switch.MAC, "port_id": stage.link}
    stage.ask(
        "POST",
        "ports",
        {
            "node_uuid": node["uuid"],
            "address": MAC,
            "physical_network": PHYSNET,
            "local_link_connection": cable,
        },
    )
    stage.provision("manage", "manageable")
    stage.provision("provide", "available")
    (agent,) = wait_for("a report", lambda: stage.lab.api.get("agents", host=node["uuid"]), 90)
    assert (agent["alive"], [*agent["configurations"]["bridge_mappings"]]) == (True, [PHYSNET])


def a_port_is_attached(stage):
    stage.port = stage.lab.api.create("ports", network_id=stage.own["id"])
    stage.ask("POST", "nodes/machine/vifs", {"id": stage.port["id"]})
    assert stage.lab.api.get(f"ports/{stage.port['id']}")["mac_address"] == MAC


def a_deployment_boots_on_the_provisioning_vlan(stage):
    image = {
        "image_source": stage.image,
        "image_checksum": stage.checksum,
        "image_type": "whole-disk",
        "image_disk_format": "raw",
    }
    _set(stage, deploy_interface="direct", instance_info=image)
    # No deploy ramdisk runs here, so it gets no further.
    stage.provision("active", "wait call-back")
    _wait_for_vlan(stage, PROVISIONING_VLAN)
    _expect_network_boot(stage, f"10.{PROVISIONING_VLAN}.")
    stage.provision("deleted", "available")
    _wait_for_vlan(stage, PARKING_VLAN)


def a_deployed_machine_is_on_its_own_vlan(stage):
    if not stage.ask("GET", "nodes/machine/vifs")["vifs"]:
        stage.ask("POST", "nodes/machine/vifs", {"id": stage.port["id"]})
    _set(
        stage,
        deploy_interface="ramdisk",
        instance_info={"kernel": stage.image, "ramdisk": stage.image},
    )
    stage.provision("active", "active")
    port = stage.lab.api.get(f"ports/{stage.port['id']}")
    assert (port["status"], port["binding:vif_type"]) == ("ACTIVE", "other")
    assert stage.switch.vlans(stage.link) == (OWN_VLAN, set())
    _expect_network_boot(stage, port["fixed_ips"][0]["ip_address"])


def tearing_it_down_takes_it_off_the_network(stage):
    stage.provision("deleted", "available")
    _wait_for_vlan(stage, PARKING_VLAN)
    assert stage.machine.lease(2) is None
    assert stage.lab.api.get(f"ports/{stage.port['id']}")["status"] == "DOWN"
    log = stage.lab.server.log.read_text()
    assert "Cannot tell Ironic" not in log
    assert " ERROR " not in log


def a_deleted_node_leaves_the_agents(stage):
    node = stage.ask("GET", "nodes/machine")
    stage.ask("DELETE", "nodes/machine")
    wait_for("the agent to go", lambda: not stage.lab.api.get("agents", host=node["uuid"]), 60)


ALL = (
    the_agent_reports_an_enrolled_node,
    a_port_is_attached,
    a_deployment_boots_on_the_provisioning_vlan,
    a_deployed_machine_is_on_its_own_vlan,
    tearing_it_down_takes_it_off_the_network,
    a_deleted_node_leaves_the_agents,
)

import shutil
import sys

import pytest

from deuteron.lab.client import ApiClient
from deuteron.lab.cloud import Lab
from deuteron.lab.processes import wait_for
from deuteron.lab.server import free_port
from harness import bus_server
from harness.placement import Peers
from harness.watch import watched


class Bus(ApiClient):
    def ask(self, topic, method, version, **arguments):
        return self.call("POST", f"/{topic}/{method}", {"version": version, **arguments})

    def wait_for(self, type_, matches):
        def arrived():
            return [each for each in self.get("/") if each["type"] == type_ and matches(each)]

        return wait_for(type_, arrived)[0]


@pytest.fixture(scope="package")
def _lab_with_peers(_empty_database):
    with Lab() as lab, Peers() as peers:
        shutil.copy(_empty_database, lab.database)
        settings = {
            "DEFAULT": {
                "service_plugins": "ovn-router,qos,segments,placement,bgp",
                "send_events_interval": 0.05,
                "transport_url": "fake://",
                "host": "controller",
            },
            "ml2": {"mechanism_drivers": "ovn,sriovnicswitch,baremetal"},
            "ml2_type_vlan": {"network_vlan_ranges": "left:1:99,right:1:99"},
            "oslo_messaging_notifications": {"driver": "messagingv2"},
            "ironic": {**peers.section, "enable_notifications": True},
            "nova": peers.section,
            "placement": peers.section,
        }
        door = free_port()
        # That bus is in one process's memory, which so must be the OVN worker too.
        program = [sys.executable, "-P", bus_server.__file__, door]
        lab.start_server(settings, program=program, roles="api,rpc")
        lab.peers, lab.bus = peers, Bus(door)
        yield lab


@pytest.fixture
def lab(_lab_with_peers, request):
    """One worker with Placement, Ironic and a bus."""
    with watched(_lab_with_peers, request):
        yield _lab_with_peers

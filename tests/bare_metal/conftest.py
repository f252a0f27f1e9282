import itertools
import uuid

import pytest

from deuteron.lab.cloud import Lab
from deuteron.lab.guests import Guest
from deuteron.lab.hosts import PHYSNET
from harness.switch import Switch
from harness.watch import watched

PARKING_VLAN = 999
_vlans = itertools.count(100)


@pytest.fixture(scope="package")
def _lab_with_a_switch():
    with Lab() as lab:
        lab.add_hosts(1, gateways=2)
        lab.switch = Switch(lab, lab.hosts[0])
        section = lab.switch.section(
            ngs_physical_networks=PHYSNET, ngs_port_default_vlan=PARKING_VLAN
        )
        lab.start_server(
            {
                "ml2": {"mechanism_drivers": "ovn,genericswitch"},
                "genericswitch:Tor": section,
                "genericswitch:strict": {
                    **section,
                    "ngs_mac_address": "",
                    "ngs_allowed_ports": "eth1",
                    "ngs_allowed_vlans": "7",
                },
            }
        )
        yield lab


@pytest.fixture
def lab(_lab_with_a_switch, request):
    with watched(_lab_with_a_switch, request):
        yield _lab_with_a_switch


@pytest.fixture
def vlan(project):
    """Makes a VLAN network, which knows its `vlan`."""

    def make(*cidrs):
        wire = {"provider:network_type": "vlan", "provider:physical_network": PHYSNET}
        number = next(_vlans)
        return {
            **project.network(*cidrs, **wire, **{"provider:segmentation_id": number}),
            "vlan": number,
        }

    return make


@pytest.fixture
def machine(lab):
    """It is cabled to the switch's port `link`."""
    id_ = str(uuid.uuid4())
    mac = f"02:00:00:{id_[:2]}:{id_[2:4]}:{id_[4:6]}"
    guest = Guest(lab.switch.host, id_, mac, "br-ex")
    guest.link, guest.mac = f"tap{id_[:11]}", mac
    guest.plug()
    guest.power_on()
    yield guest
    guest.destroy()

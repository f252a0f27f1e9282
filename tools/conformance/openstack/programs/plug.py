"""Plugs a port with os-vif, as Nova would. Runs on a lab host: OVSDB PORT-AS-JSON."""

import json
import sys

import os_vif
from os_vif import objects
from oslo_config import cfg
from vif_plug_ovs import privsep

if __name__ == "__main__":
    remote, port = sys.argv[1], json.loads(sys.argv[2])
    details = port["binding:vif_details"]
    os_vif.initialize()
    cfg.CONF.set_override("ovsdb_connection", remote, "os_vif_ovs")
    # The plug-in reads its options as it is loaded, which is also when they become known.
    os_vif.initialize(reset=True)
    # We are root in the host's namespace, so no helper is needed.
    privsep.vif_plug.set_client_mode(False)
    profile = objects.vif.VIFPortProfileOpenVSwitch(
        interface_id=port["id"], datapath_type=details["datapath_type"], create_port=True
    )
    vif = objects.vif.VIFOpenVSwitch(
        id=port["id"],
        address=port["mac_address"],
        plugin=port["binding:vif_type"],
        vif_name=f"tap{port['id'][:11]}",
        bridge_name=details["bridge_name"],
        network=objects.network.Network(id=port["network_id"], bridge=details["bridge_name"]),
        port_profile=profile,
    )
    os_vif.plug(vif, objects.instance_info.InstanceInfo(uuid=port["device_id"], name="server"))

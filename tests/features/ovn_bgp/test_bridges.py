"""The agent on a real switch. OVN of any age makes the patch ports."""

from deuteron.agent_protocol import ovn_bgp as named
from deuteron.lab.cloud import Lab
from deuteron.lab.processes import wait_for

_PEERS = "external_ids:neutron-bgp-peer-bridges"


def test_a_peer_bridge_is_mapped_wired_reported_and_given_back():
    with Lab() as lab:
        lab.add_hosts(1)
        (host,) = lab.hosts

        def setting(key):
            return host.vsctl("--if-exists", "get", "Open_vSwitch", ".", f"external_ids:{key}")

        def note():
            key = f"external_ids:{named.BRIDGES_KEY}"
            return lab.central.sbctl("--if-exists", "get", "Chassis_Private", host.chassis, key)

        def flows():
            return host.ofctl("--no-stats", "dump-flows", "br-up")

        switch, router = named.link_switch(f"{host.chassis}-br-up"), named.router(host.chassis)
        port, localnet = named.router_port(router, switch), named.localnet_port(switch)
        lab.central.nbctl(
            *f"lr-add {router} -- set Logical_Router {router}".split(),
            f"options:chassis={host.chassis}",
            *f"-- lrp-add {router} {port} {named.mac(port)} 192.0.2.200/32".split(),
            *f"-- ls-add {switch} -- lsp-add {switch} in -- lsp-set-type in router".split(),
            *f"-- lsp-set-options in router-port={port} -- lsp-add {switch} {localnet}".split(),
            *f"-- lsp-set-type {localnet} localnet".split(),
            *f"-- lsp-set-options {localnet} network_name=br-up".split(),
        )
        host.vsctl(
            *f"add-br br-up -- set Bridge br-up datapath_type={host.datapath}".split(),
            *f"-- del-port provider -- set Open_vSwitch . {_PEERS}=br-up,no/bridge".split(),
        )
        host.vsctl("add-port", "br-up", "provider")
        host.restart_agent({"agent": {"extensions": "ovn-bgp"}})
        wait_for("the flows", lambda: f"mod_dl_dst:{named.mac(port)}" in flows())
        assert setting("ovn-bridge-mappings") == '"br-up:br-up,physnet1:br-ex"'
        assert setting("dynamic-routing-port-mapping") == '"br-up:br-up"'
        wait_for("the note", lambda: note() == "br-up")
        assert "'no/bridge', which is no bridge name" in host.agent.log.read_text()

        host.agent.kill()
        host.vsctl("remove", "Open_vSwitch", ".", *_PEERS.split(":"))
        host.agent.start()
        wait_for("the mapping", lambda: setting("ovn-bridge-mappings") == '"physnet1:br-ex"')
        assert flows().split() == ["priority=0", "actions=NORMAL"]
        wait_for("an empty note", lambda: note() == '""')

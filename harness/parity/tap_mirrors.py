"""The scenario about tap mirrors. Its Neutron needs tap-as-a-service."""

from harness.parity.builders import MISSING, geneve_network

_MIRRORS = "taas/tap_mirrors"


def play(t):
    network = geneve_network(t, 5300)
    port = t.create("ports", network_id=network["id"])
    gre = {"port_id": port["id"], "mirror_type": "gre", "remote_ip": "192.0.2.9"}
    both = t.create(_MIRRORS, gre, name="both", directions={"IN": 101, "OUT": "102"})
    erspan = {**gre, "mirror_type": "erspanv1", "remote_ip": "2001:db8::9"}
    t.create(_MIRRORS, erspan, description="span", directions={"OUT": 103})
    t.rows("with mirrors")
    t.create(_MIRRORS, gre, directions={"OUT": 101})
    t.create(_MIRRORS, gre, directions={"IN": 7}, port_id=MISSING)
    t.create(_MIRRORS, gre, directions={"IN": 7}, project_id="b" * 32)
    t.create(_MIRRORS, gre, directions={"IN": 7}, mirror_type="vxlan")
    t.create(_MIRRORS, gre, directions={"IN": 7}, remote_ip="nowhere")
    t.create(_MIRRORS, gre)
    t.update(_MIRRORS, both, name="renamed")
    t.update(_MIRRORS, both, remote_ip="192.0.2.8")
    t.request("GET", f"{_MIRRORS}?mirror_type=gre")
    t.delete(_MIRRORS, both)
    t.show(_MIRRORS, both)
    t.rows("with one mirror")
    t.delete("ports", port)
    t.request("GET", _MIRRORS)
    t.rows("without the port")

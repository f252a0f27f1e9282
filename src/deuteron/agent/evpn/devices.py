"""The devices from which FRR learns the host's VNIs, and in which it leaves its neighbours for OVN.

pyroute2 cannot set a VXLAN device's filter of VNIs, so this uses iproute2.
"""

import json
import re
import socket
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from deuteron.agent.evpn import commands
from deuteron.agent_protocol.evpn import BRIDGE, DUMMY_PREFIX, VLAN_PREFIX, VXLAN
from deuteron.core.json import Json

# OVN makes these.
VRF_NAME = re.compile(r"vr[0-9a-f]{8}-[0-9a-f]{4}")

Links = Mapping[str, Json]


class Vni(NamedTuple):
    number: int
    vlan: int
    mac: str
    vrf: str


async def links() -> Links:
    found = json.loads(await commands.run("ip", "-json", "-details", "link", "show"))
    return {link["ifname"]: link for link in found}


def vrfs(present: Links) -> dict[int, str]:
    """By routing table, whose number is the VNI."""
    own = (name for name in present if VRF_NAME.fullmatch(name))
    return {_details(present[name]).get("table", 0): name for name in own}


async def converge(present: Links, local_ip: str, wanted: Sequence[Vni]) -> None:
    if wanted and not _has_base(present, local_ip):
        await _make_base(local_ip)
        present = await links()
    whole = [vni for vni in wanted if _is_whole(present, vni)]
    vlans = _numbers(present, VLAN_PREFIX) - {vni.vlan for vni in whole}
    numbers = _numbers(present, DUMMY_PREFIX) - {vni.number for vni in whole}
    if vlans or numbers:
        await _remove(vlans, numbers)
    if missing := [vni for vni in wanted if vni not in whole]:
        await _add(missing)


def _details(link: Json) -> Json:
    return dict(link.get("linkinfo", {}).get("info_data", {}))


def _numbers(present: Links, prefix: str) -> set[int]:
    rests = (name.removeprefix(prefix) for name in present if name.startswith(prefix))
    return {int(rest) for rest in rests if rest.isdecimal()}


def _is_up(link: Json, master: str) -> bool:
    return link.get("master") == master and "UP" in link["flags"]


def _has_base(present: Links, local_ip: str) -> bool:
    vxlan = present.get(VXLAN, {})
    return _is_up(vxlan, BRIDGE) and _details(vxlan).get("local") == local_ip


def _is_whole(present: Links, vni: Vni) -> bool:
    vlan = present.get(f"{VLAN_PREFIX}{vni.vlan}", {})
    has_dummy = f"{DUMMY_PREFIX}{vni.number}" in present
    return has_dummy and _is_up(vlan, vni.vrf) and vlan["address"] == vni.mac


async def _batch(program: str, lines: Sequence[str], *, may_fail: bool = False) -> None:
    flags = ["-force"] if may_fail else []
    await commands.run(program, *flags, "-batch", "-", lines=lines, may_fail=may_fail)


async def _make_base(local_ip: str) -> None:
    await _batch("ip", [f"link del {VXLAN}", f"link del {BRIDGE}"], may_fail=True)
    # Open vSwitch has the real port. This device needs some other.
    with socket.socket(type=socket.SOCK_DGRAM) as probe:
        probe.bind((local_ip, 0))
        port = probe.getsockname()[1]
    await _batch(
        "ip",
        [
            f"link add {BRIDGE} type bridge vlan_filtering 1 vlan_default_pvid 0",
            f"link add {VXLAN} type vxlan dstport {port} local {local_ip} nolearning external "
            "vnifilter",
            f"link set {BRIDGE} addrgenmode none",
            f"link set {VXLAN} addrgenmode none master {BRIDGE}",
            f"link set {VXLAN} type bridge_slave vlan_tunnel on neigh_suppress on learning off",
            f"link set {BRIDGE} up",
            f"link set {VXLAN} up",
        ],
    )


async def _add(vnis: Sequence[Vni]) -> None:
    """Its two devices come first and its VRF last, so the next round finds a VNI half made."""
    made, mapped, joined = [], [], []
    for number, vlan, mac, vrf in vnis:
        device, dummy = f"{VLAN_PREFIX}{vlan}", f"{DUMMY_PREFIX}{number}"
        made += [
            f"link add {dummy} master {BRIDGE} type dummy",
            f"link add {device} link {BRIDGE} address {mac} type vlan id {vlan}",
            f"link set {device} addrgenmode none",
        ]
        mapped += [
            f"vlan add dev {BRIDGE} vid {vlan} self",
            f"vlan add dev {VXLAN} vid {vlan}",
            f"vni add dev {VXLAN} vni {number}",
            f"vlan add dev {VXLAN} vid {vlan} tunnel_info id {number}",
        ]
        joined += [f"link set {dummy} up", f"link set {device} master {vrf} up"]
    await _batch("ip", made)
    await _batch("bridge", mapped)
    await _batch("ip", joined)


async def _remove(vlans: set[int], numbers: set[int]) -> None:
    unmapped = [
        *(f"vlan del dev {VXLAN} vid {vlan}" for vlan in vlans),
        *(f"vlan del dev {BRIDGE} vid {vlan} self" for vlan in vlans),
        *(f"vni del dev {VXLAN} vni {number}" for number in numbers),
    ]
    await _batch("bridge", unmapped, may_fail=True)
    names = [*(f"{VLAN_PREFIX}{n}" for n in vlans), *(f"{DUMMY_PREFIX}{n}" for n in numbers)]
    await _batch("ip", [f"link del {name}" for name in names])

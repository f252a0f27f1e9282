"""The lines that bring FRR's running configuration to the host's VNIs. Pure."""

import re
from collections.abc import Collection, Iterator, Sequence

from deuteron.agent.evpn.devices import VRF_NAME, Vni
from deuteron.core.config.evpn_agent import EvpnSettings

_VRF = re.compile(rf"^vrf ({VRF_NAME.pattern})\n(?:(?: .*\n)*? vni (\d+))?", re.MULTILINE)
_ROUTER = re.compile(rf"^router bgp (\S+) vrf ({VRF_NAME.pattern})$", re.MULTILINE)
_FAMILIES = ("ipv4", "ipv6")


def changes(
    running: str,
    settings: EvpnSettings,
    local_ip: str,
    wanted: Sequence[Vni],
    in_kernel: Collection[str],
) -> Iterator[str]:
    """Only VRFs that are named after a router are ours. `in_kernel` are those that exist."""
    vnis, routers = dict(_VRF.findall(running)), {v: asn for asn, v in _ROUTER.findall(running)}
    for vrf in sorted({*vnis, *routers} - {vni.vrf for vni in wanted}):
        if vnis.get(vrf):
            yield from (f"vrf {vrf}", f"no vni {vnis[vrf]}", "exit-vrf")
        if vrf in routers:
            yield f"no router bgp {routers[vrf]} vrf {vrf}"
        # FRR refuses that for as long as the device is there.
        if vrf in vnis and vrf not in in_kernel:
            yield f"no vrf {vrf}"
    if wanted and "advertise-all-vni" not in running:
        yield from _session(settings, local_ip)
    for vni in wanted:
        if vnis.get(vni.vrf) != str(vni.number) or vni.vrf not in routers:
            yield from _router(settings, local_ip, vni)


def _session(settings: EvpnSettings, local_ip: str) -> Iterator[str]:
    peer = settings.bgp_local_interface
    activation = [f"neighbor {peer} activate"] if peer else []
    yield from _opening(f"router bgp {settings.bgp_as}", local_ip)
    if peer:
        yield f"neighbor {peer} interface remote-as internal"
    for family in _FAMILIES if peer else ():
        yield from _family(f"{family} unicast", *activation, "redistribute connected")
    yield from _family("l2vpn evpn", *activation, "advertise-all-vni", "advertise-svi-ip")
    yield "exit"


def _router(settings: EvpnSettings, local_ip: str, vni: Vni) -> Iterator[str]:
    yield from (f"vrf {vni.vrf}", f"vni {vni.number}", "exit-vrf")
    yield from _opening(f"router bgp {settings.bgp_as} vrf {vni.vrf}", local_ip)
    for family in _FAMILIES:
        yield from _family(f"{family} unicast", "redistribute kernel")
    yield from _family("l2vpn evpn", *(f"advertise {family} unicast" for family in _FAMILIES))
    yield "exit"


def _opening(line: str, local_ip: str) -> list[str]:
    return [line, f"bgp router-id {local_ip}", "no bgp ebgp-requires-policy"]


def _family(name: str, *lines: str) -> list[str]:
    return [f"address-family {name}", *lines, "exit-address-family"]

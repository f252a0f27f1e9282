"""The options of the agent's EVPN service."""

import re
from dataclasses import dataclass

from deuteron.core.config import parsers as p
from deuteron.core.config.files import ConfigFiles
from deuteron.core.config.options import option


@dataclass(frozen=True)
class EvpnSettings:
    bgp_as: int = option("ovn_evpn", p.integer(1, 2**32 - 1), 0)
    """The host's autonomous system."""
    bgp_local_interface: str = option("ovn_evpn", str, "")
    """The interface that leads to the BGP peer, unless FRR's own files have the session."""
    frr_vty_socket: str = option("ovn_evpn", str, "/run/frr")
    """The folder of FRR's sockets."""
    vtysh: str = option("deuteron", str, "vtysh", "evpn_vtysh")
    """The program that configures FRR."""


def read(files: ConfigFiles) -> EvpnSettings:
    settings = files.read(EvpnSettings)
    if not settings.bgp_as:
        raise files.refusal("ovn_evpn", "bgp_as", "ovn-evpn needs it")
    if not re.fullmatch(r"[\w.-]{0,15}", settings.bgp_local_interface, re.ASCII):
        raise files.refusal("ovn_evpn", "bgp_local_interface", "no interface can have that name")
    return settings

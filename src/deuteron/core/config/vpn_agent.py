"""The options of the agent's VPN service."""

import dataclasses
from dataclasses import dataclass
from pathlib import Path

from deuteron.core.config import parsers as p
from deuteron.core.config.files import ConfigFiles
from deuteron.core.config.options import option

_CHARONS = ("/usr/lib/ipsec/charon", "/usr/libexec/strongswan/charon", "/usr/libexec/ipsec/charon")
_STRONGSWAN = "OvnStrongSwanDriver"


@dataclass(frozen=True)
class VpnSettings:
    folder: str = option("ipsec", str, "", "config_base_dir")
    """The directory for strongSwan's files. Without it, they are in `ipsec` in `state_path`."""
    charon: str = option("deuteron", p.readable_file, "", "vpn_charon")
    """The path of strongSwan's `charon`. Without it, the agent looks where distributions install
    it."""
    esp: str = option("deuteron", p.one_of("auto", "kernel", "userspace"), "auto", "vpn_esp")
    """Whether the kernel or strongSwan itself encrypts a VPN's packets. With `auto`, the kernel
    does if it can."""
    strict_proposals: bool = option("deuteron", p.boolean, False, "vpn_strict_proposals")
    """If true, a VPN offers its peer only the algorithms of its policies. If false, it offers
    strongSwan's defaults after those."""
    heartbeat_interval: float = option("deuteron", p.seconds, 4.0, "vpn_heartbeat_interval")
    """Seconds between the VPN agent's heartbeats. After three are missed, the agent counts as
    dead."""


def installed_charon() -> str:
    return next((path for path in _CHARONS if Path(path).exists()), "")


def is_configured(files: ConfigFiles) -> bool:
    """Whether these are the files of Neutron's VPN agent."""
    drivers = files.every_value("vpnagent", "vpn_device_driver")
    if others := [name for name in drivers if not name.endswith(_STRONGSWAN)]:
        files.warn("vpnagent", "vpn_device_driver", f"strongSwan runs in place of {others[0]}")
    return bool(drivers)


def read(files: ConfigFiles, state_path: str) -> VpnSettings:
    given = files.read(VpnSettings)
    if not (charon := given.charon or installed_charon()):
        reason = "VPNs need strongSwan: apt-get install strongswan-charon strongswan-swanctl"
        raise files.refusal("deuteron", "vpn_charon", reason)
    return dataclasses.replace(given, charon=charon, folder=given.folder or f"{state_path}/ipsec")

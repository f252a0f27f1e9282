"""Network devices in the calling thread's namespace. These calls block."""

import array
import contextlib
import errno
import fcntl
import socket
import struct
from pathlib import Path
from typing import Any

from pyroute2 import NetlinkError

_IPV6 = Path("/proc/sys/net/ipv6/conf")
_SIOCETHTOOL = 0x8946
_ETHTOOL_SET_TX_CHECKSUM = 0x17
_IFA_F_NODAD = 0x02
_IFA_F_DADFAILED = 0x08


def index_of(device: str) -> int:
    try:
        return socket.if_nametoindex(device)
    except OSError:
        return 0


def delete(route: Any, device: str) -> None:
    if index := index_of(device):
        route.link("del", index=index)


def set_addresses(route: Any, index: int, wanted: frozenset[str]) -> None:
    def present() -> dict[str, bool]:
        return {
            f"{entry.get('address')}/{entry['prefixlen']}": not entry["flags"] & _IFA_F_DADFAILED
            for entry in route.get_addr(index=index)
        }

    found = present()
    if unwanted := [cidr for cidr, works in found.items() if not (works and cidr in wanted)]:
        # A subnet's first address takes the others along.
        for cidr in unwanted:
            try:
                route.addr("del", index=index, address=cidr)
            except NetlinkError as error:
                if error.code != errno.EADDRNOTAVAIL:
                    raise
        found = present()
    for cidr in wanted - found.keys():
        route.addr("add", index=index, address=cidr, flags=_IFA_F_NODAD if ":" in cidr else 0)


def set_ipv6(device: str, settings: dict[str, int]) -> None:
    # There is no such folder without IPv6 in the kernel, or with an MTU too small for it.
    with contextlib.suppress(FileNotFoundError):
        for name, value in settings.items():
            if int((file := _IPV6 / device / name).read_text()) != value:
                file.write_text(str(value))


def compute_checksums(device: str) -> None:
    """A veth leaves checksums to the next hop, and a userspace switch passes them on unfilled."""
    request = array.array("I", [_ETHTOOL_SET_TX_CHECKSUM, 0])
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as control:
        ifreq = struct.pack("16sP16x", device.encode(), request.buffer_info()[0])
        fcntl.ioctl(control, _SIOCETHTOOL, ifreq)


def host_has_ipv6() -> bool:
    return _IPV6.is_dir()

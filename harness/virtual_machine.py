"""A real Linux under QEMU's software emulation, with busybox as its only program."""

import lzma
import re
import shutil
import subprocess
from pathlib import Path

from deuteron.lab.processes import Daemon, LabError, run
from harness.keystone import TOOLS

# Never KVM: the tests must run where there is none. No device that is not named, so no network.
QEMU = ("qemu-system-x86_64", "-accel", "tcg", "-nodefaults", "-display", "none", "-no-reboot")

_KERNEL = TOOLS / "kernel"
# In the order of their dependencies. A kernel that lacks one has it built in.
_MODULES = (
    *("virtio_ring", "virtio", "virtio_pci_legacy_dev", "virtio_pci_modern_dev", "virtio_pci"),
    *("failover", "net_failover", "virtio_net"),
)
_INIT = """#!/bin/busybox sh
/bin/busybox --install -s /bin
mount -t devtmpfs dev /dev
for module in /modules/*; do insmod "$module"; done
ip link set eth0 up
sh -e /script >/dev/ttyS1
poweroff -f
"""
_APPLY_LEASE = """#!/bin/sh
[ "$1" = bound ] || exit 0
ip addr add "$ip/$mask" dev eth0
ip link set eth0 mtu "$mtu"
set -- $staticroutes
while [ $# -gt 1 ]; do ip route add "$1" via "$2" dev eth0; shift 2; done
"""
_LEASE = "udhcpc -fqn -t 30 -T 1 -O mtu -O staticroutes -s /apply-lease >&2\n"


class VirtualMachine:
    """Plugged into a lab host by a tap device, which is its only link."""

    def __init__(self, host, port, folder):
        self._host, self._mac, self._folder = host, port["mac_address"], folder
        self._tap = f"tap{port['id'][:11]}"
        host.namespace.script(f"ip tuntap add {self._tap} mode tap", f"ip link set {self._tap} up")
        host.vsctl(
            *("add-port", "br-int", self._tap),
            *("--", "set", "Interface", self._tap, f"external_ids:iface-id={port['id']}"),
        )

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._host.vsctl("del-port", self._tap)
        self._host.namespace.run("ip", "link", "del", self._tap)

    def run(self, script):
        """Boots, takes a DHCP lease, runs the script and powers off. Returns the lines printed."""
        if not (kernel := next(_KERNEL.glob("boot/vmlinuz-*"), None)):
            raise LabError("There is no kernel to boot: run scripts/setup --dev")
        console, output = self._folder / "console", self._folder / "output"
        argv = [
            *(*QEMU, "-m", "256", "-kernel", kernel, "-initrd", self._initramfs(_LEASE + script)),
            *("-append", "console=ttyS0 quiet panic=-1 mitigations=off no_timer_check"),
            *("-serial", f"file:{console}", "-serial", f"file:{output}"),
            # With the header, the guest leaves checksums to a datapath that adds none.
            *("-netdev", f"tap,id=n,ifname={self._tap},script=no,downscript=no,vnet_hdr=off"),
            *("-device", f"virtio-net-pci,netdev=n,mac={self._mac},romfile="),
        ]
        qemu = Daemon(self._host.namespace.command(argv), self._folder / "qemu.log")
        try:
            qemu.process.wait(150)
        finally:
            qemu.kill()
            # For pytest to show after a failure.
            print(*(log.read_text(errors="replace") for log in (qemu.log, console) if log.exists()))
        return output.read_text().splitlines()

    def _initramfs(self, script):
        busybox = shutil.which("busybox")
        libraries = re.findall(r"/\S+", subprocess.getoutput(f"ldd {busybox}"))
        files = {
            **{library[1:]: Path(library).read_bytes() for library in libraries},
            "bin/busybox": Path(busybox).read_bytes(),
            "init": _INIT.encode(),
            "apply-lease": _APPLY_LEASE.encode(),
            "script": script.encode(),
        }
        for number, name in enumerate(_MODULES):
            for module in _KERNEL.rglob(f"{name}.ko*"):
                data = module.read_bytes()
                is_packed = module.suffix == ".xz"
                files[f"modules/{number}-{name}.ko"] = lzma.decompress(data) if is_packed else data
        root, archive = self._folder / "root", self._folder / "initramfs"
        for name, data in files.items():
            (root / name).parent.mkdir(parents=True, exist_ok=True)
            (root / name).write_bytes(data)
            (root / name).chmod(0o755)
        run(["sh", "-ec", 'cd "$0"; find . | busybox cpio -oH newc >"$1"', root, archive])
        return archive

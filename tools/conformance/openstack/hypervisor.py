"""A lab host with libvirtd and a nova-compute that drives it. QEMU emulates in software."""

import os
from pathlib import Path

from deuteron.lab.processes import LabError, run
from deuteron.lab.server import merged, write_config
from tools.conformance.openstack import relays
from tools.conformance.openstack.services import NOVA, PATIENCE, PROGRAMS

# Not the drivers for networks and filters, which would set up a firewall.
_DRIVERS = ("qemu", "secret")
_LIBVIRT_FILES = {
    "libvirtd.conf": 'auth_unix_ro = "none"\nauth_unix_rw = "none"\nlog_outputs = "3:stderr"\n',
    "qemu.conf": (
        'user = "root"\ngroup = "root"\nsecurity_driver = "none"\nstdio_handler = "file"\n'
        "cgroup_controllers = []\nnamespaces = []\nremember_owner = 0\n"
    ),
}


class Hypervisor:
    def __init__(self, stack, host, services, ports):
        """`ports` are those of the services that nova-compute calls."""
        if os.geteuid():
            raise LabError("libvirtd needs root")
        self.host, self._services, self._home = host, services, host.home / "hypervisor"
        for port in ports:
            relays.bring(stack, host, port)
        self._start_libvirtd()
        self._start_compute()

    def virsh(self, *words):
        return run(self._confined("virsh", "--quiet", *words), timeout=PATIENCE).strip()

    def console(self, server_id):
        return self._home / f"nova/instances/{server_id}/console.log"

    def _confined(self, *argv):
        confine = ["sh", PROGRAMS / "confine.sh", self._home, self.host.name]
        return self.host.namespace.command([*confine, *argv])

    def _start_libvirtd(self):
        home = self._home
        for name in ("etc/libvirt", "var/tmp", "drivers", "nova/instances"):
            (home / name).mkdir(parents=True)
        (home / "var/run").symlink_to("/run")
        for name, text in _LIBVIRT_FILES.items():
            (home / "etc/libvirt" / name).write_text(text)
        # Debian's libvirtd looks its default user up before it reads whom to use instead.
        (home / "etc/passwd").write_text("root:x:0:0::/root:\nlibvirt-qemu:x:64055:64055::/:\n")
        (home / "etc/group").write_text("root:x:0:\nlibvirt-qemu:x:64055:\n")
        for name in _DRIVERS:
            (driver,) = Path("/usr/lib").glob(f"*/libvirt/*/libvirt_driver_{name}.so")
            (home / "drivers" / driver.name).symlink_to(driver)
        env = {"LIBVIRT_DRIVER_DIR": str(home / "drivers")}
        daemon = self._services.spawn("libvirtd", self._confined("libvirtd"), env)
        socket = Path(f"/proc/{self.host.namespace.pid}/root/run/libvirt/libvirt-sock")
        daemon.wait_until("libvirtd", socket.exists, PATIENCE)

    def _start_compute(self):
        file = self._home / "nova.conf"
        # We are root, so the helper needs no sudo.
        helper = {"helper_command": f"{NOVA}/privsep-helper --config-file {file}"}
        own = {
            "DEFAULT": {
                "host": self.host.name,
                "state_path": self._home / "nova",
                "compute_driver": "libvirt.LibvirtDriver",
                # Only then does it log the end of its wait for our event.
                "debug": True,
            },
            "libvirt": {"virt_type": "qemu", "cpu_mode": "none"},
            "os_vif_ovs": {"ovsdb_connection": f"unix:{self.host.home}/db.sock"},
            **dict.fromkeys(("nova_sys_admin", "vif_plug_ovs_privileged"), helper),
        }
        write_config(file, merged(self._services.nova_config, own))
        argv = self._confined(NOVA / "nova-compute", f"--config-file={file}")
        self._services.spawn(f"nova-compute-{self.host.name}", argv)

"""A Debian image with cloud-init, for direct kernel boot."""

from harness import debian

_PACKAGES = (
    *("linux-image-cloud-amd64", "systemd-sysv", "udev", "dbus", "iproute2", "iputils-ping"),
    *("cloud-init", "python3-cffi-backend", "dhcpcd-base"),
)
# Other modules, such as the one that makes SSH keys, take minutes under emulation.
_CLOUD_CONFIG = """
datasource_list: [OpenStack]
system_info: {network: {renderers: [networkd], activators: [networkd]}}
cloud_init_modules: [set_hostname]
cloud_config_modules: []
cloud_final_modules: [scripts_user, final_message]
"""
_PREPARE = """
rm -f /etc/resolv.conf
echo localhost >/etc/hostname
: >/etc/machine-id
systemctl enable systemd-networkd
systemctl mask getty.target serial-getty@ttyS0.service ldconfig.service timers.target
"""
# The lab's userspace datapath fills in no checksums, so the guest must not leave them to it.
_COMMAND_LINE = (
    "root=/dev/vda rw console=ttyS0 quiet mitigations=off no_timer_check virtio_net.csum=0 "
    "systemd.default_timeout_start_sec=900 systemd.show_status=0"
)


def upload(glance, folder):
    """Returns the image's id."""
    root, disk = folder / "root", folder / "disk.qcow2"
    folder.mkdir()
    debian.run(["cp", "--archive", debian.root_filesystem("guest", _PACKAGES), root])
    (root / "etc/cloud/cloud.cfg.d/99-lab.cfg").write_text(_CLOUD_CONFIG)
    debian.run_in(root, _PREPARE)
    raw = debian.disk_image(root, folder / "disk.raw", "700M")
    debian.run(["qemu-img", "convert", "-f", "raw", "-O", "qcow2", raw, disk])
    return glance.add(
        "debian",
        disk,
        disk_format="qcow2",
        kernel_id=glance.add("kernel", root / "vmlinuz"),
        ramdisk_id=glance.add("ramdisk", root / "initrd.img"),
        os_command_line=_COMMAND_LINE,
    )

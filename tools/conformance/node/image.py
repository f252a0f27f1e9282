"""The node's disk: Debian with OVN, Deuteron from a wheel, the shipped units, and `files/`."""

import shutil
from pathlib import Path

from harness import debian, wheel

_HERE = Path(__file__).parent
_PACKAGES = (
    *("linux-image-cloud-amd64", "systemd-sysv", "udev", "dbus", "python3-venv"),
    *("openvswitch-switch", "ovn-host", "ovn-central", "haproxy"),
    *("iproute2", "ethtool", "busybox", "procps"),
)
_INSTALL = """
useradd --system --user-group neutron
install -d -o neutron -g neutron /var/lib/deuteron
sed '1s|.*|#!/opt/deuteron/bin/python|' /opt/deuteron/lib/*/site-packages/bin/deuteron \
    >/usr/local/bin/deuteron
chmod +x /usr/local/bin/deuteron
python3 -m compileall -q /opt/deuteron/lib
runuser -u neutron -- /usr/local/bin/deuteron db upgrade --config-file /etc/neutron/deuteron.conf
systemctl enable deuteron deuteron-agent checks
systemctl disable haproxy
systemctl mask getty.target serial-getty@ttyS0.service ldconfig.service timers.target
echo node >/etc/hostname
echo '127.0.0.1 localhost node' >/etc/hosts
rm -f /etc/resolv.conf
"""


def build(folder):
    """Returns the tree, which has the kernel, and the disk."""
    root = folder / "root"
    debian.run(["cp", "--archive", debian.root_filesystem("node", _PACKAGES), root])
    debian.run_in(root, "python3 -m venv --without-pip /opt/deuteron")
    (library,) = root.glob("opt/deuteron/lib/python3.*")
    version = library.name.removeprefix("python")
    target = ["--target", library / "site-packages", "--link-mode=copy"]
    wheel.install("mysql,rpc", "--python-version", version, *target)
    shutil.copytree(_HERE / "files", root, dirs_exist_ok=True)
    shutil.copytree(_HERE / "inside", root / "opt/inside")
    for unit in (debian.REPOSITORY / "packaging").glob("*.service"):
        shutil.copy(unit, root / "etc/systemd/system")
    debian.run_in(root, _INSTALL)
    return root, debian.disk_image(root, folder / "disk", "2G")

"""A node on User-Mode Linux, for suites that need VRFs on a machine whose kernel has none.

It has no network device. It sees this machine's files, and can write only to one folder.
"""

import shlex
import subprocess
import sys
import tempfile
from pathlib import Path

from deuteron.lab.processes import LabError, attempt
from harness import debian

_MODULES = "ipv6 tun veth bridge 8021q dummy vxlan vrf"
_INIT = """#!/bin/sh
export PATH=/usr/sbin:/usr/bin:/sbin:/bin HOME=/tmp LANG=C.UTF-8
mount -t proc proc /proc
mount -t sysfs sysfs /sys
mountpoint -q /dev || mount -t devtmpfs devtmpfs /dev
mkdir /dev/shm
for folder in /run /tmp /dev/shm; do mount -t tmpfs tmpfs $folder; done
# Those that were under /tmp are hidden now.
for folder in {inputs}; do
    mkdir -p "$folder"; mount -t hostfs -o "ro,$folder" hostfs "$folder"
done
mkdir -p {out} && mount -t hostfs -o {out} hostfs {out}
mkdir /run/lib && ln -s {modules} /run/lib/modules
modprobe -d /run -a {names}
ip link set lo up
cd {repository} && {command}
echo $? >{out}/status
busybox poweroff -f
"""


def has_vrfs():
    """Asks in a namespace of its own."""
    return not attempt(
        ["unshare", "--net", *["ip", "link", "add", "probe", "type", "vrf", "table", "1"]]
    ).returncode


def run(arguments, out, inputs):
    """Runs our Python with these arguments in there, and returns its exit status."""
    debian.install("kmod")
    # The oldest Debian that we support, since it uses this machine's C library.
    root = debian.unpacked("uml-bookworm", ["user-mode-linux"], "bookworm")
    (status := out / "status").unlink(missing_ok=True)
    paths = {"out": out, "modules": root / "usr/lib/uml/modules", "repository": debian.REPOSITORY}
    script = _INIT.format(
        **{name: shlex.quote(str(path)) for name, path in paths.items()},
        inputs=shlex.join(map(str, (debian.REPOSITORY, *inputs))),
        names=_MODULES,
        command=shlex.join([sys.executable, *map(str, arguments)]),
    )
    with tempfile.TemporaryDirectory("", "deuteron-node-") as folder:
        (init := Path(folder, "init")).write_text(script)
        init.chmod(0o755)
        options = "mem=2G rootfstype=hostfs rootflags=/ ro loglevel=1 con=null con0=null,fd:1"
        argv = [root / "usr/bin/linux.uml", *options.split(), f"init={init}", f"uml_dir={folder}"]
        # When it ends, it signals its whole process group.
        subprocess.run(
            ["setpriv", "--pdeathsig", "TERM", "unshare", "--net", *argv],
            stdin=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )
    if not status.exists():
        raise LabError("User-Mode Linux ended before the suite did")
    return int(status.read_text())

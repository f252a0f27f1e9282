"""The shipped units under systemd, on the kernel's datapath, inside a virtual machine"""

import json
import tempfile
from pathlib import Path

from deuteron.cli.terminal import progress_bars
from deuteron.lab.processes import Daemon, wait_for
from harness.virtual_machine import QEMU
from tools import arguments
from tools.conformance.node import image
from tools.conformance.node.inside import checks
from tools.conformance.verdicts import Verdicts

_LONGEST_CHECK = 1800


def add_arguments(parser):
    arguments.add_out(parser)


def run(args):
    out = args.out / "node"
    out.mkdir(parents=True, exist_ok=True)
    verdicts = Verdicts(out, list(checks.ALL))
    with tempfile.TemporaryDirectory("", "deuteron-node-") as folder:
        print("Building the node's disk", flush=True)
        root, disk = image.build(Path(folder))
        print(f"Booting it. Its journal goes to {out}/console.log", flush=True)
        (results := Path(folder, "results")).touch()
        (out / "qemu.log").unlink(missing_ok=True)
        qemu = Daemon(_command(root, disk, out / "console.log", results), out / "qemu.log")
        try:
            with progress_bars() as progress:
                found = _follow(results, qemu)
                for name, failure in progress.track(found, len(checks.ALL), description="Checks"):
                    verdicts.add(name, "fail" if failure else "success", failure)
                    if not failure:
                        print(f"ok    {name}", flush=True)
        finally:
            qemu.kill()
            has_passed = verdicts.conclude()
    return 0 if has_passed else 1


def _command(root, disk, console, results):
    options = (
        "root=/dev/vda rw console=ttyS0 quiet panic=-1 mitigations=off no_timer_check "
        "systemd.journald.forward_to_console=1 systemd.show_status=0"
    )
    return [
        # The guest's clock follows its instructions, so our load cannot make its timeouts expire.
        *(*QEMU, "-icount", "shift=0", "-m", "2048", "-device", "virtio-rng-pci"),
        *("-kernel", root / "vmlinuz", "-initrd", root / "initrd.img", "-append", options),
        *("-drive", f"file={disk},format=raw,if=virtio,cache=unsafe"),
        *("-serial", f"file:{console}", "-serial", f"file:{results}"),
    ]


def _follow(results, qemu):
    """Each line that the node writes, until it has powered off."""
    seen = 0

    def unseen():
        return results.read_text().split("\n")[seen:-1]

    while True:
        wait_for("the node", lambda: qemu.process.poll() is not None or unseen(), _LONGEST_CHECK)
        if not (lines := unseen()):
            return
        seen += len(lines)
        yield from map(json.loads, lines)

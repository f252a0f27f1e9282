"""Builds Debian file trees under `.tools/debian`, without changing this machine's own packages."""

import fcntl
import json
import shutil
import subprocess
import sys
from pathlib import Path

from deuteron.lab.processes import LabError

REPOSITORY = Path(__file__).parents[1]
CACHE = (REPOSITORY / ".tools").resolve() / "debian"
STABLE = "trixie"

# How this machine's apt reaches and judges its mirror holds for the trees too.
_APT_SETTINGS = (
    "Acquire::http::Proxy",
    "Acquire::https::Proxy",
    "Acquire::Check-Valid-Until",
    "Acquire::Check-Date",
)


def install(*packages):
    """Installs these on this machine, if they are missing."""
    setup = [REPOSITORY / "scripts/setup", "--dev", *(f"apt:{name}" for name in packages)]
    if subprocess.run(setup, stdout=sys.stderr).returncode:
        raise LabError(f"Cannot install {', '.join(packages)}")


def root_filesystem(name, packages, customize="", suite=STABLE):
    """A minimal system with these packages, in which the shell script `customize` has run.

    The tree is kept until an argument changes, so copy it before you change it.
    """
    hook = 'unshare --net chroot "$1" sh -ec "$CUSTOMIZE"'
    options = ["--variant=minbase", f"--customize-hook={hook}"]
    return _cached_tree(name, packages, suite, options, customize)


def unpacked(name, packages, suite=STABLE):
    """The files of these packages and of their dependencies. None of their scripts has run."""
    return _cached_tree(name, packages, suite, ["--variant=extract"])


def run_in(root, script):
    """Runs a shell script in a copy of such a tree, with no network and no /proc."""
    path = "PATH=/usr/sbin:/usr/bin"
    return run(["env", "-i", path, "unshare", "--net", "chroot", root, "sh", "-ec", script])


def disk_image(root, image, size):
    """Writes the tree to a raw ext4 image, of a size such as "3G"."""
    install("e2fsprogs")
    image.unlink(missing_ok=True)
    run(["/sbin/mke2fs", "-q", "-t", "ext4", "-d", root, image, size])
    return image


def mirror():
    """The Debian mirror that this machine's apt uses."""
    query = ["apt-get", "indextargets", "--format=$(REPO_URI)", "Label: Debian"]
    if not (found := run(query).split()):
        raise LabError("apt knows no Debian mirror. Add one to its sources, and run apt-get update")
    return found[0]


def run(argv):
    """Unlike the lab's programs, a build keeps our environment: it may need a proxy."""
    done = subprocess.run(argv, stdin=subprocess.DEVNULL, capture_output=True, text=True)
    if done.returncode:
        raise LabError(f"{argv[0]} failed:\n{(done.stdout + done.stderr).strip()[-3000:]}")
    return done.stdout


def _cached_tree(name, packages, suite, options, customize=""):
    tree, stamp = CACHE / name, CACHE / f"{name}.json"
    recipe = json.dumps([suite, sorted(packages), options, customize])
    CACHE.mkdir(parents=True, exist_ok=True)
    with (CACHE / f"{name}.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if tree.exists() and stamp.exists() and stamp.read_text() == recipe:
            return tree
        install("mmdebstrap", "debian-archive-keyring")
        print(f"Building {tree} from Debian {suite}", file=sys.stderr, flush=True)
        stamp.unlink(missing_ok=True)
        if tree.exists():
            shutil.rmtree(tree)
        settings = run(["apt-config", "dump", *_APT_SETTINGS]).splitlines()
        run(
            [
                # With mounts of its own, an interrupted build leaves no /dev or /proc in the tree.
                *("unshare", "--mount", "env", f"CUSTOMIZE={customize}", "mmdebstrap", *options),
                *(f"--aptopt={line}" for line in settings),
                *(f"--include={package}" for package in packages),
                *(suite, tree, mirror()),
            ]
        )
        stamp.write_text(recipe)
    return tree

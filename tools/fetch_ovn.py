"""Unpacks a newer OVN from Debian into .tools, and prints its prefix for DEUTERON_OVN_PREFIX."""

import argparse
import shlex
import sys

from deuteron.lab.installation import Installation
from deuteron.lab.processes import LabError
from harness import debian

SUITES = {"25.03": "trixie", "26.03": "sid"}
_PACKAGES = ("ovn-central", "ovn-host", "openvswitch-switch")


def fetch(release, suite):
    root = debian.unpacked(f"ovn-{release}-{suite}", _PACKAGES, suite)
    prefix = debian.CACHE.with_name(root.name)
    (prefix / "bin").mkdir(parents=True, exist_ok=True)
    if not (prefix / "share").is_symlink():
        (prefix / "share").symlink_to(root / "usr/share")
    _write_launchers(root, prefix / "bin")
    # Debian's unreleased suites move on.
    if not (version := Installation(prefix).version).startswith(f"{release}."):
        raise LabError(f"Debian {suite} has OVN {version}, not {release}. Name another --suite")
    return prefix


def _write_launchers(root, folder):
    """The programs need their own suite's C library, so each starts through that suite's loader."""
    loader = next(root.glob("usr/lib/*-linux-gnu/ld-linux*"))
    for program in root.rglob("ov[sn]*-*"):
        if program.is_file() and program.read_bytes().startswith(b"\x7fELF"):
            argv = [loader, "--argv0", program.name, "--library-path", loader.parent, program]
            text = f'#!/bin/sh\nexec {shlex.join(map(str, argv))} "$@"\n'
            launcher = folder / program.name
            # Another run may be using it.
            if not launcher.exists() or launcher.read_text() != text:
                launcher.write_text(text)
                launcher.chmod(0o755)


def main():
    parser = argparse.ArgumentParser("scripts/fetch-ovn", description=__doc__)
    parser.add_argument("release", help=f"{' or '.join(SUITES)}; with --suite, any other")
    parser.add_argument("--suite", help="the Debian suite that has this release")
    args = parser.parse_args()
    if not (suite := args.suite or SUITES.get(args.release)):
        parser.error(f"name {' or '.join(SUITES)}, or give the --suite that has {args.release}")
    if "/" in args.release + suite:
        parser.error("a release and a suite are names, such as 25.03 and trixie")
    try:
        print(fetch(args.release, suite))
    except (LabError, OSError) as error:
        return f"fetch-ovn: {error}"
    return 0


if __name__ == "__main__":
    sys.exit(main())

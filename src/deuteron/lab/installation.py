"""Finds OVN and Open vSwitch under a prefix."""

import os
import shutil
from pathlib import Path

from deuteron.lab.processes import LabError, run

PREFIX_VARIABLE = "DEUTERON_OVN_PREFIX"
PACKAGES = "ovn-central ovn-host openvswitch-switch busybox ethtool iproute2"


class Installation:
    def __init__(self, prefix: Path | None = None) -> None:
        self.prefix = (prefix or Path(os.environ.get(PREFIX_VARIABLE) or "/usr")).absolute()

    def program(self, name: str) -> str:
        found = shutil.which(name, path=f"{self.prefix}/bin:{self.prefix}/sbin")
        return found or self._missing(name)

    def schema(self, name: str) -> str:
        path = self.prefix / "share" / name
        return str(path) if path.is_file() else self._missing(name)

    @property
    def version(self) -> str:
        return run([self.program("ovn-northd"), "--version"]).split()[1]

    def _missing(self, name: str) -> str:
        raise LabError(
            f"There is no {name} under {self.prefix}. On Debian or Ubuntu: apt-get install "
            f"{PACKAGES}. For another installation, use --ovn-prefix or {PREFIX_VARIABLE}."
        )

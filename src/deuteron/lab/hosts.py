"""Hosts: Open vSwitch on its userspace datapath, ovn-controller and, for guests, our agent.

Two Linux bridges in the fabric join them, one for tunnels and one for the physical network.
"""

import os
import shutil
import sys
import uuid
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path

from deuteron.lab.central import Central
from deuteron.lab.installation import PACKAGES, Installation
from deuteron.lab.namespaces import Namespace
from deuteron.lab.nova import Nova
from deuteron.lab.ovsdb_server import OvsdbServer, run_directories
from deuteron.lab.processes import Daemon, LabError, environment, wait_for
from deuteron.lab.server import Config, merged, write_config

PHYSNET = "physnet1"

_UNDERLAY = "192.0.2"
_NOVA_METADATA_PORT = 8775
_TOOLS = ("unshare", "nsenter", "ip", "ethtool", "busybox")


class NoHosts(LabError):
    """This machine, or this user, cannot run hosts."""


def make_fabric(stack: ExitStack, ovn: Installation) -> Namespace:
    try:
        for tool in _TOOLS:
            if not shutil.which(tool, path=environment()["PATH"]):
                raise LabError(
                    f"There is no {tool}. On Debian or Ubuntu: apt-get install {PACKAGES}"
                )
        for program in ("ovs-vswitchd", "ovn-controller"):
            ovn.program(program)
        fabric = Namespace()
        stack.callback(fabric.close)
        fabric.script(*(f"ip link add {name} up type bridge" for name in ("underlay", "provider")))
    except LabError as error:
        raise NoHosts(str(error)) from None
    return fabric


class Host:
    def __init__(
        self,
        stack: ExitStack,
        ovn: Installation,
        fabric: Namespace,
        home: Path,
        number: int,
        name: str,
    ) -> None:
        self.name = name
        self.chassis = str(uuid.uuid5(uuid.NAMESPACE_DNS, self.name))
        self.home = home / self.name
        self.home.mkdir()
        self.fabric = fabric
        self.namespace = Namespace(fabric)
        stack.callback(self.namespace.close)
        self._stack, self._ovn, self._number = stack, ovn, number
        self._env = run_directories(self.home)
        self.underlay_ip, self._mac = f"{_UNDERLAY}.{number}", f"02:00:00:00:00:{number:02x}"
        # `netdev` needs the tun device. The testing datapath drives real veths without one.
        self.datapath = "netdev" if os.access("/dev/net/tun", os.R_OK | os.W_OK) else "dummy"
        self.namespace.script(
            "[ ! -d /proc/sys/net/ipv6 ] || echo 1 >/proc/sys/net/ipv6/conf/default/disable_ipv6"
        )
        fabric.script(
            *(
                f"ip link add {bridge}{number} up master {bridge} "
                f"type veth peer name {bridge} netns {self.namespace.path}"
                for bridge in ("underlay", "provider")
            )
        )
        self.namespace.script("ip link set underlay up", "ip link set provider up")

    def start(self, central: Central, *, is_gateway: bool) -> None:
        self._database = OvsdbServer(self._ovn, "openvswitch/vswitch.ovsschema", self.home, "db")
        self._stack.callback(self._database.kill)
        self._configure_switch(central, is_gateway)
        flags = ["--disable-system", *(["--enable-dummy"] if self.datapath == "dummy" else [])]
        self.vswitchd = self._daemon("ovs-vswitchd", self._database.remote, "--pidfile", *flags)
        self._wire()
        self.controller = self._daemon("ovn-controller", self._database.remote)

    def crash(self) -> None:
        for daemon in (self.vswitchd, self.controller):
            daemon.kill()
        for stale in (*self.home.glob("*.mgmt"), *self.home.glob("ovs-vswitchd.*")):
            if stale.suffix != ".log":
                stale.unlink()

    def recover(self, peers: Sequence["Host"]) -> None:
        self.vswitchd.start()
        self._wire()
        self.meet(peers)
        self.controller.start()

    def meet(self, peers: Sequence["Host"]) -> None:
        """Without this, the first packet to each peer is lost to ARP."""
        for peer in peers:
            if peer is not self:
                self._appctl("tnl/neigh/set", "br-phy", peer.underlay_ip, peer._mac)

    def vsctl(self, *args: str) -> str:
        program = self._ovn.program("ovs-vsctl")
        database = f"--db={self._database.remote}"
        return self.namespace.run(program, database, "--timeout=25", *args, env=self._env).strip()

    def ofctl(self, *args: str) -> str:
        return self.namespace.run(self._ovn.program("ovs-ofctl"), *args, env=self._env)

    def agent_namespaces(self) -> set[str]:
        return {path.name for path in Path(f"/proc/{self.namespace.pid}/root/run").glob("netns/*")}

    def _configure_switch(self, central: Central, is_gateway: bool) -> None:
        settings = {
            "external_ids:system-id": self.chassis,
            "external_ids:hostname": self.name,
            "external_ids:ovn-remote": central.sb.remote,
            "external_ids:ovn-encap-type": "geneve",
            "external_ids:ovn-encap-ip": self.underlay_ip,
            "external_ids:ovn-bridge-datapath-type": self.datapath,
            "external_ids:ovn-bridge-mappings": f"{PHYSNET}:br-ex",
            "external_ids:ovn-cms-options": "enable-chassis-as-gw" if is_gateway else "",
            "other_config:n-handler-threads": "1",
            "other_config:n-revalidator-threads": "1",
        }
        args = ["--no-wait", "init", "--", "set", "Open_vSwitch", "."]
        args += [f'{key}="{value}"' for key, value in settings.items()]
        hwaddr = f'other_config:hwaddr="{self._mac}"'
        bridges = {
            "br-int": ["fail_mode=secure"],
            "br-phy": [hwaddr, "--", "add-port", "br-phy", "underlay"],
            "br-ex": ["--", "add-port", "br-ex", "provider"],
        }
        for name, more in bridges.items():
            args += ["--", "add-br", name, "--", "set", "Bridge", name]
            args += [f"datapath_type={self.datapath}", *more]
        self.vsctl(*args)

    def _wire(self) -> None:
        self.vswitchd.wait_until("the bridges", (self.home / "br-phy.mgmt").exists)
        if self.datapath == "netdev":
            self.namespace.script(
                f"ip addr replace {self.underlay_ip}/24 dev br-phy", "ip link set br-phy up"
            )
            return
        # The bridge has no kernel device. Newer versions insist that the kernel knows the address
        # too, and adding it makes vswitchd forget the routes that it has not got from the kernel.
        self._appctl("netdev-dummy/ip4addr", "br-phy", f"{self.underlay_ip}/24")
        self.namespace.script(
            f"ip addr del {self.underlay_ip}/32 dev lo || true",
            f"ip addr add {self.underlay_ip}/32 dev lo",
        )
        wait_for("vswitchd's routes", lambda: "br-phy" not in self._appctl("ovs/route/show"))
        self._appctl("ovs/route/add", f"{_UNDERLAY}.0/24", "br-phy")

    def _appctl(self, *args: str) -> str:
        (control,) = self.home.glob("ovs-vswitchd.*.ctl")
        return self.namespace.run(self._ovn.program("ovs-appctl"), "-t", control, *args)

    def _daemon(self, program: str, *args: str) -> Daemon:
        return self._spawn(program, [self._ovn.program(program), *args])

    def _spawn(self, name: str, argv: list[str]) -> Daemon:
        daemon = Daemon(self.namespace.command(argv), self.home / f"{name}.log", self._env)
        self._stack.callback(daemon.kill)
        return daemon

    def start_agent(self, central: Central, nova: Nova) -> None:
        # The host has no way out, so Nova comes to its loopback.
        listener = self.namespace.socket()
        listener.bind(("127.0.0.1", _NOVA_METADATA_PORT))
        nova.serve_on(listener)
        self.agent_config = self.home / "agent.ini"
        self._agent_options: Config = {
            "DEFAULT": {
                "metadata_proxy_shared_secret": nova.metadata_secret,
                # The host has a /run of its own.
                "state_path": "/run/agent",
            },
            "ovs": {"ovsdb_connection": self._database.remote},
            "ovn": {"ovn_sb_connection": central.sb.remote},
        }
        self.configure_agent({})
        argv = [sys.executable, "-m", "deuteron", "agent", f"--config-file={self.agent_config}"]
        self.agent = self._spawn("agent", argv)

    def start_monitor(self, central: Central) -> None:
        """The agent of a host that serves no metadata."""
        own: Config = {"deuteron": {"agent_services": "monitor", "traffic_sample_interval": 1}}
        self.agent = self._spawn_agent("agent", central, own)

    def start_vpn_agent(self, central: Central, overrides: Config | None = None) -> None:
        """From files like those of Neutron's VPN agent."""
        own: Config = {"vpnagent": {"vpn_device_driver": "ovn_ipsec.OvnStrongSwanDriver"}}
        self.vpn_agent = self._spawn_agent("vpn-agent", central, merged(own, overrides or {}))

    def _spawn_agent(self, name: str, central: Central, options: Config) -> Daemon:
        common: Config = {
            "DEFAULT": {"state_path": self.home},
            "ovs": {"ovsdb_connection": self._database.remote},
            "ovn": {"ovn_sb_connection": central.sb.remote},
        }
        write_config(file := self.home / f"{name}.ini", merged(common, options))
        argv = [sys.executable, "-m", "deuteron", "agent", f"--config-file={file}"]
        return self._spawn(name, argv)

    def set_link(self, name: str, *, is_up: bool) -> None:
        """Its cable to the `underlay` or to the `provider` network."""
        self.fabric.run("ip", "link", "set", f"{name}{self._number}", "up" if is_up else "down")

    def configure_agent(self, overrides: Config) -> None:
        """For its next start."""
        write_config(self.agent_config, merged(self._agent_options, overrides))

    def restart_agent(self, overrides: Config | None = None) -> None:
        self.agent.kill()
        if overrides is not None:
            self.configure_agent(overrides)
        self.agent.start()

"""Ironic with its fake hardware, whose one node is a lab guest cabled to the lab's switch."""

import sys
import uuid
from contextlib import closing
from hashlib import sha256

from deuteron.lab.client import ApiClient
from deuteron.lab.guests import Guest
from deuteron.lab.hosts import PHYSNET
from deuteron.lab.processes import LabError, run, wait_for
from deuteron.lab.server import write_config
from harness import switch
from harness.keystone import REGION, TOOLS
from tools.conformance.daemons import PATIENCE, Daemons

MAC = "02:00:00:00:be:01"
PARKING_VLAN, PROVISIONING_VLAN, OWN_VLAN = 999, 10, 20
# Ironic checks its files there. The machine is only told the address.
BOOT_SERVER = "127.0.0.1"

_PROGRAMS = TOOLS / "ironic/bin"
_API_VERSION = "1.96"
_INTERFACES = {
    "boot": "ipxe",
    "deploy": "ramdisk,direct",
    "network": "neutron",
    "inspect": "no-inspect",
    "management": "fake",
    "power": "fake",
    "vendor": "no-vendor",
    "raid": "no-raid",
    "bios": "no-bios",
    "firmware": "no-firmware",
}


class Stage(Daemons):
    def __init__(self, lab, keystone, out):
        super().__init__(lab, out, "ironic", "files")
        self.start_rabbitmq()
        lab.add_hosts(1, gateways=1)
        self.lab, self.switch = lab, switch.Switch(lab, lab.hosts[0])
        self.machine = Guest(lab.hosts[0], id_ := str(uuid.uuid4()), MAC, "br-ex")
        self.link = f"tap{id_[:11]}"
        self.machine.plug()
        self.machine.power_on()
        user = keystone.user("admin", "service")
        self._credentials = {
            **{"auth_type": "password", "auth_url": keystone.url, "user_domain_id": "default"},
            **{"username": user.name, "password": keystone.password, "project_id": user.project_id},
            "region_name": REGION,
            "valid_interfaces": "public",
        }
        self._url = f"http://127.0.0.1:{self.ports['ironic']}"
        keystone.list_endpoint(
            keystone.create("services", name="ironic", type="baremetal")["id"], "public", self._url
        )
        self.wait_until_listening("rabbitmq")
        self._start_deuteron(keystone)
        self.provisioning, self.own = self._network(PROVISIONING_VLAN), self._network(OWN_VLAN)
        self._start_ironic()

    def ask(self, method, path, body=None):
        headers = {
            "X-OpenStack-Ironic-API-Version": _API_VERSION,
            "Content-Type": "application/json",
        }
        with closing(ApiClient(self.ports["ironic"], headers, timeout=PATIENCE)) as ironic:
            reply = ironic.request(method, f"/v1/{path}", body)
        if reply.status >= 300:
            raise LabError(f"{method} {path}: {reply.status} {reply.body}")
        return reply.body

    def provision(self, target, state):
        def has_arrived():
            node = self.ask("GET", "nodes/machine")
            if node["last_error"]:
                raise LabError(node["last_error"])
            return node["provision_state"] == state and not node["reservation"]

        self.ask("PUT", "nodes/machine/states/provision", {"target": target})
        wait_for(f"the state {state}", has_arrived, 120)

    def _start_deuteron(self, keystone):
        (log := self._out / "deuteron.log").unlink(missing_ok=True)
        config = {
            "DEFAULT": {"transport_url": self.bus_url, "auth_strategy": "keystone"},
            "keystone_authtoken": keystone.authtoken(),
            "ml2": {"mechanism_drivers": "ovn,baremetal,genericswitch"},
            "ironic": {**self._credentials, "enable_notifications": True},
            "genericswitch:tor": self.switch.section(ngs_port_default_vlan=PARKING_VLAN),
        }
        self.lab.start_server(config, log)
        keystone.list_networking_api(self.lab.server.port)
        self.lab.api.headers["X-Auth-Token"] = keystone.admin_token

    def _network(self, vlan):
        wire = {"network_type": "vlan", "physical_network": PHYSNET, "segmentation_id": vlan}
        network = self.lab.api.create(
            "networks", {f"provider:{name}": value for name, value in wire.items()}
        )
        self.lab.api.create(
            "subnets", network_id=network["id"], ip_version=4, cidr=f"10.{vlan}.0.0/24"
        )
        return network

    def _start_ironic(self):
        folders = {name: self.home / name for name in ("tftp", "http", "images")}
        for folder in folders.values():
            folder.mkdir()
        server = [sys.executable, "-m", "http.server", "--bind", BOOT_SERVER, self.ports["files"]]
        self.spawn("files", [*server, "--directory", folders["http"]])
        self.files_url = f"http://{BOOT_SERVER}:{self.ports['files']}"
        (image := folders["images"] / "image").write_bytes(bytes(1024))
        self.image, self.checksum = f"file://{image}", sha256(image.read_bytes()).hexdigest()
        networks = dict.fromkeys(
            ("provisioning_network", "cleaning_network"), self.provisioning["id"]
        )
        config = {
            "DEFAULT": {
                **{f"enabled_{name}_interfaces": value for name, value in _INTERFACES.items()},
                **{"enabled_hardware_types": "fake-hardware", "auth_strategy": "noauth"},
                **{
                    "rpc_transport": "none",
                    "use_stderr": True,
                    "force_raw_images": False,
                    "my_ip": "127.0.0.1",
                },
                **{"state_path": self.home, "tempdir": self.home, "transport_url": self.bus_url},
            },
            "api": {"host_ip": "127.0.0.1", "port": self.ports["ironic"], "api_workers": 1},
            "database": {"connection": f"sqlite:///{self.home}/ironic.sqlite"},
            "conductor": {
                "automated_clean": False,
                "file_url_allowed_paths": folders["images"],
                "disable_deep_image_inspection": True,
            },
            "deploy": {"http_root": folders["http"], "http_url": self.files_url},
            "pxe": {
                "tftp_root": folders["tftp"],
                "tftp_server": BOOT_SERVER,
                "tftp_master_path": folders["tftp"] / "master",
                "instance_master_path": self.home / "master",
                "images_path": self.home / "instances",
            },
            "dhcp": {"dhcp_provider": "neutron"},
            "neutron": {**self._credentials, **networks, "fail_on_port_binding_failure": True},
            "service_catalog": {"auth_type": "none", "endpoint_override": self._url},
            "oslo_concurrency": {"lock_path": self.home},
            # For the agent. Its other tasks write to OVN behind the server's back.
            "ironic": {"auth_type": "none", "endpoint_override": self._url},
            "agent": {"report_interval": 3},
            "l2vni": dict.fromkeys(
                ("enable_l2vni_trunk_reconciliation", "enable_l2vni_trunk_reconciliation_events"),
                False,
            ),
            "baremetal_agent": dict.fromkeys(
                ("enable_ha_chassis_group_alignment", "enable_router_ha_binding"), False
            ),
        }
        write_config(path := self.home / "ironic.conf", config)
        flag = f"--config-file={path}"
        run([_PROGRAMS / "ironic-dbsync", flag, "create_schema"], self._env, PATIENCE)
        self.spawn("ironic", [_PROGRAMS / "ironic", flag])
        self.wait_until_listening("ironic")
        wait_for("Ironic's conductor", lambda: self.ask("GET", "drivers")["drivers"], 60)
        self.spawn("agent", [_PROGRAMS / "ironic-neutron-agent", flag])

"""RabbitMQ, Placement, Nova and Neutron's SR-IOV agent, all unmodified and all on loopback."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from deuteron.lab.hosts import PHYSNET
from deuteron.lab.processes import run
from deuteron.lab.server import merged, write_config
from harness.keystone import REGION, TOOLS
from tools.conformance.daemons import PATIENCE, Daemons
from tools.conformance.openstack.glance import Glance

PROGRAMS = Path(__file__).with_name("programs")
NOVA, NEUTRON = TOOLS / "nova/bin", TOOLS / "neutron/bin"


class Services(Daemons):
    def __init__(self, lab, keystone, sql, out):
        super().__init__(lab, out, "placement", "nova-api", "nova-metadata", "memcached")
        self._keystone, self._sql = keystone, sql
        self.glance = lab.stack.enter_context(Glance())
        self.user = user = keystone.user("admin", "service")
        self.credentials = {
            **{"auth_type": "password", "auth_url": keystone.url, "user_domain_id": "default"},
            **{"username": user.name, "password": keystone.password, "project_id": user.project_id},
        }
        self._env |= {
            **dict.fromkeys(("OS_NOVA_CONFIG_DIR", "OS_PLACEMENT_CONFIG_DIR"), str(self.home)),
            "OS_NOVA_CONFIG_FILES": f"{TOOLS}/nova/etc/nova/api-paste.ini;nova.conf",
            "OS_NOVA_DISABLE_EVENTLET_PATCHING": "true",
        }

    def start(self, fake_hosts):
        self.start_rabbitmq()
        memcached = ["memcached", "--listen=127.0.0.1", f"--port={self.ports['memcached']}"]
        self.spawn("memcached", [*memcached, "--user=root"])
        self._list_in_catalog()
        self._configure()
        self._create_tables()
        self._serve("placement", "placement.wsgi.api")
        self._serve("nova-api", "nova.wsgi.osapi_compute")
        self._serve("nova-metadata", "nova.wsgi.metadata")
        for name in ("rabbitmq", "placement"):
            self.wait_until_listening(name)
        for name in ("nova-conductor", "nova-scheduler"):
            self.spawn(name, [NOVA / name, f"--config-file={self.home}/nova.conf"])
        for host in fake_hosts:
            self._start_compute(host.name)
        for name in ("nova-api", "nova-metadata"):
            self.wait_until_listening(name)

    def manage_nova(self, *words):
        argv = [NOVA / "nova-manage", f"--config-file={self.home}/nova.conf", *words]
        return run(argv, self._env, PATIENCE)

    def start_sriov_agent(self, host):
        """Its card does not exist, which the agent takes for one that is passed through."""
        config = {
            "DEFAULT": {"transport_url": self.bus_url, "host": host, "use_stderr": True},
            "agent": {"report_interval": 5},
            "oslo_concurrency": {"lock_path": self.home},
            # Both ends must declare the same kinds of queue.
            "oslo_messaging_rabbit": {
                "rabbit_quorum_queue": True,
                "rabbit_transient_quorum_queue": True,
                "rabbit_stream_fanout": True,
                "rabbit_qos_prefetch_count": 1,
            },
            "sriov_nic": {
                "physical_device_mappings": f"{PHYSNET}:absent0",
                "resource_provider_bandwidths": "absent0:4000:4000",
                "resource_provider_default_hypervisor": host,
            },
        }
        write_config(path := self.home / "sriov.conf", config)
        self.spawn("sriov-agent", [NEUTRON / "neutron-sriov-nic-agent", f"--config-file={path}"])

    def _serve(self, name, module):
        self.spawn(name, [NOVA / "python", PROGRAMS / "wsgi_server.py", module, self.ports[name]])

    def _list_in_catalog(self):
        urls = {
            "compute": f"http://127.0.0.1:{self.ports['nova-api']}/v2.1",
            "placement": f"http://127.0.0.1:{self.ports['placement']}",
            "image": self.glance.url,
        }
        for type_, url in urls.items():
            service = self._keystone.create("services", name=type_, type=type_)
            where = {"service_id": service["id"], "region_id": REGION, "url": url}
            for interface in ("public", "internal"):
                self._keystone.create("endpoints", interface=interface, **where)

    def _configure(self):
        common = {"DEFAULT": {"use_stderr": True}, "keystone_authtoken": self._keystone.authtoken()}
        placement = {"connection": self._sql.new_database(), "sync_on_startup": True}
        write_config(self.home / "placement.conf", {**common, "placement_database": placement})
        self._cell0 = self._sql.new_database()
        nova = {
            "DEFAULT": {
                "transport_url": self.bus_url,
                "state_path": self.home,
                "my_ip": "127.0.0.1",
                "compute_driver": "fake.FakeDriverWithoutFakeNodes",
                "rpc_response_timeout": 180,
                "service_down_time": 180,
            },
            "oslo_concurrency": {"lock_path": self.home},
            "conductor": {"workers": 1},
            "scheduler": {"workers": 1, "query_placement_for_routed_network_aggregates": True},
            "vnc": {"enabled": False},
            "placement": self.credentials,
            "neutron": {
                **self.credentials,
                "service_metadata_proxy": True,
                "metadata_proxy_shared_secret": self._lab.nova.metadata_secret,
            },
        }
        self.nova_config = merged(common, nova)
        databases = {
            s: {"connection": self._sql.new_database()} for s in ("api_database", "database")
        }
        write_config(self.home / "nova.conf", merged(self.nova_config, databases))

    def _create_tables(self):
        self.manage_nova("api_db", "sync")
        with ThreadPoolExecutor() as pool:
            cells = [["map_cell0", f"--database_connection={self._cell0}"], ["create_cell"]]
            list(pool.map(lambda words: self.manage_nova("cell_v2", *words), cells))
        self.manage_nova("db", "sync")

    def _start_compute(self, host):
        (state := self.home / host).mkdir()
        write_config(state / "own.conf", {"DEFAULT": {"host": host, "state_path": state}})
        files = [f"--config-file={path}" for path in (self.home / "nova.conf", state / "own.conf")]
        self.spawn(f"nova-compute-{host}", [NOVA / "nova-compute", *files])

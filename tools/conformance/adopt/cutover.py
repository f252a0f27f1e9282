"""The steps of docs/adoption.md, each with what must hold after it."""

import json
import sys
import time
from contextlib import ExitStack
from functools import partial

from deuteron.lab.processes import attempt, wait_for
from deuteron.lab.server import Server, merged, write_config
from harness import northbound, snapshots
from tools.conformance.adopt.stage import has_metadata
from tools.conformance.traffic import Pings
from tools.neutron import PATIENCE

# Neutron shows these in some lists only, as copies of other fields or as its own row numbers.
_LEAKED = {
    "routers": ("qos_policy_id", "qos_network_policy_id"),
    "security-groups": ("standard_attr_id", "belongs_to_default_sg"),
}


class Cutover:
    STEPS = (
        *("dry_run", "adopt", "switch", "same_answers", "sync_finds_nothing", "new_boot"),
        *("agents_stay_alive", "replace_an_agent", "migrate", "changes", "no_loss"),
        *("way_back", "no_loss_on_the_way_back"),
    )

    def __init__(self, stage, database, out):
        self._stage, self._lab, self._api = stage, stage.lab, stage.api
        self._out, self._began = out, {"the start": time.monotonic()}
        self._config = merged(stage.config, {"database": {"connection": database}})
        self._own_file = self._lab.home / "own.conf"
        write_config(self._own_file, {"database": {"connection": database}})

    def run(self, verdicts):
        with ExitStack() as self._pinging:
            self._start_pinging()
            self._answers = self._steady(lambda: snapshots.answers(self._api))
            self._rows = self._steady(lambda: snapshots.rows(self._lab))
            steps = {step: partial(self._take, step) for step in self.STEPS}
            verdicts.run(steps, stops=lambda step: step in ("adopt", "switch"))

    def _take(self, step):
        self._began[step] = time.monotonic()
        return getattr(self, step)()

    def dry_run(self):
        report = self._deuteron("adopt", "--dry-run", "--os-cloud=lab")
        assert (report["rows"], report["notes"], report["adopted"]) == ([], [], False), report
        return f"{sum(report['resources'].values())} resources, and no row would change"

    def adopt(self):
        started = time.monotonic()
        assert self._deuteron("adopt")["adopted"]
        took = time.monotonic() - started
        _require_none(snapshots.differences(self._answers, snapshots.answers(self._api)))
        _require_none(snapshots.differences(self._rows, snapshots.rows(self._lab)))
        return f"in {took:.1f} s; Neutron and NB are as they were"

    def switch(self):
        lab, started = self._lab, time.monotonic()
        self._stage.neutron.stop()
        assert self._deuteron("sync")["found"] == []
        self._heard = len(lab.nova.events)
        log = self._out / "deuteron.log"
        log.unlink(missing_ok=True)
        lab.server = Server(self._config, lab.home / "deuteron.conf", log, upgrade=False)
        lab.stack.callback(lab.server.kill)
        took = time.monotonic() - started
        wait_for("the first sync", lambda: "Sync: 0 key(s) differ" in log.read_text(), PATIENCE)
        rows = self._steady(lambda: snapshots.rows(lab))
        _require_none(snapshots.differences(self._rows, rows))
        assert lab.nova.events[self._heard :] == []
        return f"the API was away for {took:.1f} s; all {len(rows)} rows are as they were"

    def same_answers(self):
        both = self._answers, snapshots.answers(self._api)
        before, after = ({k: _said(k, item) for k, item in each.items()} for each in both)
        _require_none(snapshots.differences(before, after))
        return f"{len(self._answers)} answers"

    def sync_finds_nothing(self):
        report = self._deuteron("sync", "--mode=log")
        assert (report["found"], report["doubt"]) == ([], None), report
        return "nothing differs"

    def new_boot(self):
        """On an adopted network and on a new one, where Neutron's agent has work to do."""
        stage, cloud = self._stage, self._stage.cloud
        self._network = cloud.make("networks", name="new")
        cloud.subnet(self._network, "10.6.0.0/24")
        self._guests = [
            stage.boot(cloud.port(network, name="new", security_groups=[cloud.group["id"]]), 0)
            for network in (cloud.west, self._network)
        ]
        wait_for("an old guest", lambda: self._guests[0].can_ping(stage.web.ip))
        values = {"floating_network_id": cloud.public["id"], "port_id": self._guests[0].port_id}
        self._floating_ip = cloud.make("floatingips", values)
        address = self._floating_ip["floating_ip_address"]
        wait_for("the floating IP", lambda: self._lab.outside.can_ping(address))
        # A guest sets its address anew with each lease, so one that pings would lose a packet.
        assert stage.bystander.lease()["ip"] == stage.bystander.ip
        return "two guests have addresses and metadata, and a floating IP answers"

    def agents_stay_alive(self):
        def pings():
            return northbound.rows(self._lab, "NB_Global")[0]["nb_cfg"]

        # An agent that had missed three would be dead.
        before = pings()
        wait_for("three pings", lambda: pings() >= before + 3, PATIENCE)
        assert self._stage.living_agents() == 2
        assert has_metadata(self._stage.web)
        return "Neutron's two metadata agents answer our pings, and serve"

    def replace_an_agent(self):
        agents = {agent["id"] for agent in self._api.get("agents")}
        self._stage.agents[1].kill()
        self._stage.neutron.end_proxies(host := self._lab.hosts[1])
        assert not has_metadata(self._stage.database)
        host.agent.start()
        wait_for("metadata", lambda: has_metadata(self._stage.database), PATIENCE)
        wait_for("the agents", lambda: self._stage.living_agents() == 2, PATIENCE)
        assert {agent["id"] for agent in self._api.get("agents")} == agents
        return "ours serves under the same id"

    def migrate(self):
        report = self._deuteron("sync", "--mode=migrate")
        assert (report["converted"], report["left"]) == ({"segments": 1, "ports": 0}, []), report
        network = self._api.get(f"networks/{self._stage.cloud.old['id']}")
        wire = network["provider:network_type"], network["provider:segmentation_id"]
        assert wire == ("geneve", 900)
        return "the VXLAN network is a Geneve one"

    def changes(self):
        cloud = self._stage.cloud
        self._api.update(f"networks/{cloud.east['id']}", name="renamed")
        self._api.delete(f"ports/{cloud.open['id']}")
        found = self._deuteron("adopt", "--changes")["changes"]
        assert {(c["id"], c["verb"], *c["fields"]) for c in found} >= {
            (cloud.east["id"], "changed", "name"),
            (cloud.open["id"], "deleted"),
            (self._network["id"], "created"),
            (self._floating_ip["id"], "created"),
            *((guest.port_id, "created") for guest in self._guests),
        }
        changed = {change["collection"] for change in found if change["verb"] == "changed"}
        assert changed == {"networks", "segments"}, found
        return f"{len(found)} are listed"

    def no_loss(self):
        self._pinging.close()
        pings, self._pings = self._pings, {}
        # Between the two counts: the userspace datapath may drop a packet as it loses a device.
        for guest in self._guests:
            if guest.port_id in self._stage.compute.guests:
                self._stage.compute.destroy(guest.port_id)
        self._start_pinging()
        _require_none(
            [f"{name}: lost {self._when(at)}" for name, p in pings.items() for at in p.lost]
        )
        return ", ".join(f"{each.sent} pings {name}" for name, each in pings.items())

    def way_back(self):
        stage = self._stage
        self._lab.server.kill()
        stage.neutron.start()
        write_config(
            self._own_file, {"database": {"connection": f"sqlite:///{self._lab.home}/back"}}
        )
        self._deuteron("adopt")
        repaired = self._deuteron("sync", "--mode=repair")["found"]
        assert self._api.get(f"networks/{stage.cloud.east['id']}")["name"] == "east"
        assert northbound.switch_port(self._lab, stage.cloud.open["id"])
        assert not northbound.switch_port(self._lab, self._guests[0].port_id)
        guest = stage.boot(stage.cloud.port(stage.cloud.west, name="newer"), 0)
        wait_for("an old guest", lambda: guest.can_ping(stage.web.ip))
        # Neutron can work on rows that we have written.
        self._api.update(f"ports/{stage.cloud.open['id']}", name="reopened")
        assert "reopened" in str(northbound.switch_port(self._lab, stage.cloud.open["id"]))
        return f"the rows of {len(repaired)} resources are put back, and Neutron boots a guest"

    no_loss_on_the_way_back = no_loss

    def _when(self, moment):
        began, step = max((at, step) for step, at in self._began.items() if at <= moment)
        return f"{moment - began:.1f} s into {step}"

    def _start_pinging(self):
        stage, outside = self._stage, self._lab.outside
        ways = {
            "across the router": (stage.web, stage.database.ip),
            "to a floating IP": (outside, stage.cloud.floating_ip["floating_ip_address"]),
            "through SNAT": (stage.database, outside.FAR_AWAY),
        }
        self._pings = {name: self._pinging.enter_context(Pings(*way)) for name, way in ways.items()}

    def _deuteron(self, *args):
        files = (f"--config-file={file}" for file in (self._stage.neutron.file, self._own_file))
        env = {"XDG_CACHE_HOME": str(self._lab.home)}
        env |= self._stage.clouds_file() if "--os-cloud=lab" in args else self._stage.credentials()
        done = attempt([sys.executable, "-m", "deuteron", *args, *files, "--json"], env, PATIENCE)
        assert done.returncode == 0, done.stdout + done.stderr
        return json.loads(done.stdout)

    def _steady(self, look):
        """Neutron writes some things in answer to others, with nothing to wait on but quiet."""
        seen = [None]

        def repeats():
            self._lab.central.nbctl("--wait=hv", "sync")
            seen.append(look())
            return seen[-1] == seen[-2]

        wait_for("the cloud to come to rest", repeats, PATIENCE)
        return seen[-1]


def _said(name, item):
    """Neutron leaves some empty fields out, and whether an address group is shared."""
    leaked = _LEAKED.get(name.partition(" ")[0], ())
    return {
        field: [_said(name, each) if isinstance(each, dict) else each for each in value]
        if isinstance(value, list)
        else value
        for field, value in item.items()
        if value not in (None, "") and field not in leaked
        if (name.partition(" ")[0], field) != ("address-groups", "shared")
    }


def _require_none(lines):
    assert not lines, "\n".join(lines)

"""Records what an API answers and writes to NB, without what differs between any two runs."""

import json
import re
import time
from collections import Counter
from pathlib import Path

from deuteron.agent_protocol import ovn_bgp
from deuteron.lab.client import singular
from deuteron.lab.processes import run, wait_for
from harness import northbound
from harness.chassis import FakeChassis

_UUID = re.compile(r"[0-9a-f]{8}([-_][0-9a-f]{4}){3}[-_][0-9a-f]{12}")
_RANDOM = {
    re.compile(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ"): "<time>",
    re.compile(r"\d{4}-\d\d-\d\d \d\d:\d\d:\d\d"): "<time>",
    re.compile(r"fa:16:3e(:[0-9a-f]{2}){3}"): "<mac>",
    re.compile(r"f816:3eff:fe[0-9a-f]{2}:[0-9a-f]{1,4}"): "<from mac>",
    re.compile(r"(?<=^tm_in_)[0-9a-f]{6}|(?<=^tm_out_)[0-9a-f]{6}"): "<id>",
    re.compile(r"(?<=evpn-lrp-).{12}|(?<=\d-to-)[0-9a-f]{8}-...$|(?<=^vr)[0-9a-f-]{13}$"): "<id>",
    re.compile(r"http://127\.0\.0\.1:\d+"): "<root>",
}
# They hold a port's id, which here is also the UUID of its row.
_NAME_COLUMNS = ("name", "logical_port", "parent_name")
_WORD_LISTS = ("neutron:security_group_ids", "neutron:cidrs")


class Transcript:
    def __init__(self, api, ovn, nb_remote, sb_remote):
        self._api, self._ovn, self._nb, self._sb = api, ovn, nb_remote, sb_remote
        self._labels = {}
        self._rows = {}
        self.entries = []
        # Seconds for which NB must stand still before it is read.
        self.quiet = 0.05

    def chassis(self, host, **options):
        return FakeChassis(self._ovn, self._sb, host, **options)

    def request(self, method, path, body=None, headers=None, *, chosen=None):
        """`chosen` finds values in the new resource that the server picks at random."""
        reply = self._api.request(method, path, body, headers)
        content = next(iter(reply.body.values())) if isinstance(reply.body, dict) else None
        if reply.status == 201:
            for item in content if isinstance(content, list) else [content]:
                if isinstance(item, dict) and "id" in item:
                    self.label(item["id"], path.rpartition("/")[2].rstrip("s"))
                    for value in chosen(item) if chosen else ():
                        self.label(value, "chosen")
        sent = body.decode() if isinstance(body, bytes) else body
        ask = self._steady(f"{method} {path} {json.dumps(sent) if body else ''}".strip())
        is_sorted = "sort_key" in path
        self._note(ask, {"status": reply.status, "body": self._steady(reply.body, is_sorted)})
        return content

    def unrecorded(self, method, path, body):
        """For a reply that shows work under way."""
        reply = self._api.request(method, path, body, {"X-Roles": "admin,service"})
        assert reply.status < 300, reply.body

    def create(self, path, values=None, *, chosen=None, **more):
        return self.request(
            "POST", path, {singular(path): {**(values or {}), **more}}, chosen=chosen
        )

    def update(self, path, item, values=None, **more):
        name = singular(path)
        return self.request("PUT", f"{path}/{item['id']}", {name: {**(values or {}), **more}})

    def show(self, path, item):
        return self.request("GET", f"{path}/{item['id']}")

    def delete(self, path, item):
        return self.request("DELETE", f"{path}/{item['id']}")

    def label(self, value, kind):
        self._labels.setdefault(value, f"<{kind} {len(self._labels)}>")

    def wait_until(self, path, **fields):
        """The first item at the path has these values."""

        def holds():
            reply = self._api.request("GET", path)
            found = reply.status == 200 and next(iter(reply.body.values()))
            item = found[0] if isinstance(found, list) and found else found
            return item and all(item[name] == value for name, value in fields.items())

        wait_for(f"{path} to have {fields}", holds)

    def nbctl(self, *args):
        return run([self._ovn.program("ovn-nbctl"), f"--db={self._nb}", *args])

    def wait_for_status(self, port, status):
        def has_landed():
            now = self._api.get(f"ports/{port['id']}")
            where = [["name", "==", port["id"]]]
            ((row,),) = northbound.dump(
                self._ovn, self._nb, ["Logical_Switch_Port"], where
            ).values()
            ids = row["external_ids"]
            is_written = ids["neutron:revision_number"] == str(now["revision_number"])
            has_host = "neutron:host_id" in ids
            return now["status"] == status and is_written and has_host == (status == "ACTIVE")

        wait_for(status, has_landed)

    def rows(self, title):
        """Notes each NB row that is new or has changed, and which have gone."""
        tables = self._settled()
        members = {row["_uuid"]: row for row in tables.pop("HA_Chassis")}
        for group in tables["HA_Chassis_Group"]:
            listed = map(members.get, northbound.as_list(group["ha_chassis"]))
            group["ha_chassis"] = {row["chassis_name"]: row["priority"] for row in listed}
        found = {row.pop("_uuid"): (table, row) for table in tables for row in tables[table]}
        names = {uuid: self._row_name(table, row) for uuid, (table, row) in found.items()}
        for router in tables["Logical_Router"]:
            for uuid in northbound.as_list(router["static_routes"]):
                names[uuid] += f" of {self._steady(router['name'])}"
        now = {names[uuid]: self._row(row, names) for uuid, (_, row) in found.items()}
        repeated = [name for name, count in Counter(names.values()).items() if count > 1]
        assert not repeated, f"two rows have one name: {repeated}"
        before, self._rows = self._rows, now
        changed = {
            name: now.get(name) for name in {*before, *now} if before.get(name) != now.get(name)
        }
        self._note(f"NB {title}", changed)

    def settle(self):
        self._settled()

    def _settled(self):
        """Neutron writes some rows in answer to others, with nothing to wait on but quiet."""
        before, self._same_since = None, 0

        def is_quiet():
            nonlocal before
            now = northbound.dump(self._ovn, self._nb)
            if now != before:
                before, self._same_since = now, time.monotonic()
            return time.monotonic() - self._same_since >= self.quiet

        wait_for("NB to settle", is_quiet)
        return before

    def _row_name(self, table, row):
        ids = row["external_ids"]
        naming = ("name", "match", "ip_prefix", "nexthop", "external_ip", "logical_ip", "dst_ip")
        parts = [
            *map(row.get, naming),
            ids.get("subnet_id"),
            ids.get("port_id"),
            ids.get("ls_name"),
        ]
        if str(row.get("name")).startswith(("bgp-", "evpn-")):
            parts = [row["name"]]
        elif row.get("type") == "localport":
            parts = [ids["neutron:device_id"]]
        elif ids.get("neutron:device_owner", "").startswith("network:vpn"):
            parts = [ids["neutron:device_owner"]]
        elif table == "Logical_Router_Port":
            parts = [min(northbound.as_list(row["networks"]))]
        elif table == "Meter_Band":
            parts = [str(row["rate"])]
        elif table == "Mirror":
            parts = [row["filter"], row["sink"]]
        elif table == "ACL":
            parts = [row["match"]]
        elif row.get("type") == "router":
            parts = ["router", ids["neutron:cidrs"]]
        elif row.get("type") == "localnet":
            parts = [row["options"]["network_name"], str(row["tag_request"])]
        return self._steady(" ".join([table, *filter(None, parts)]))

    def _row(self, row, names):
        columns = {}
        for column, value in row.items():
            if (
                column == "mac"
                and str(row.get("name")).startswith("bgp-")
                and "neutron-" in row["name"]
            ):
                # It follows from a name with a random id.
                value = value == ovn_bgp.mac(row["name"])
            elif column == "label":
                value = bool(value)
            elif isinstance(value, dict):
                value = {k: v for k, v in value.items() if not k.startswith("deuteron:")}
            elif column not in _NAME_COLUMNS and not isinstance(value, int):
                value = [names.get(item, item) for item in northbound.as_list(value)]
                if column in ("addresses", "port_security"):
                    value = [" ".join(sorted(self._steady(item).split())) for item in value]
            # The schemas of OVN's versions differ in columns that stay empty.
            if value not in ([], {}, [""], 0):
                columns[column] = self._steady(value)
        return columns

    def _steady(self, value, is_ordered=False, key=""):
        if isinstance(value, dict):
            return {k: self._steady(v, is_ordered, k) for k, v in value.items()}
        if isinstance(value, list):
            items = [self._steady(item) for item in value]
            is_policy = key == "firewall_rules" and all(isinstance(item, str) for item in items)
            keeps_order = is_ordered or is_policy or key in ("dns_nameservers", "segments")
            return items if keeps_order else sorted(items, key=_canonical)
        if key == "provider:segmentation_id":
            return self._labels.get(value, value)
        if not isinstance(value, str):
            return value
        if key == "virtual-parents":
            return sorted(map(self._steady, value.split(",")))
        value = re.sub(r"/vhu[0-9a-f-]{11}$", "/vhu<id>", value)
        value = _UUID.sub(lambda m: self._labels.get(m[0].replace("_", "-"), "<id>"), value)
        value = re.sub(r"[0-9a-f]*[.:][0-9a-f.:]+", lambda m: self._labels.get(m[0], m[0]), value)
        for pattern, mask in _RANDOM.items():
            value = pattern.sub(mask, value)
        return " ".join(sorted(re.findall(r"<.*?>\S*|\S+", value))) if key in _WORD_LISTS else value

    def _note(self, ask, answer):
        self.entries.append({"ask": ask, "answer": answer})


def _canonical(value):
    return json.dumps(value, sort_keys=True)


def recording(name):
    return Path(__file__).with_name("recordings") / f"{name}.jsonl"


def save(name, entries):
    lines = (json.dumps(entry, sort_keys=True, separators=(",", ":")) for entry in entries)
    recording(name).write_text("\n".join(lines) + "\n")


def load(name):
    return [json.loads(line) for line in recording(name).read_text().splitlines()]

"""The rows of ports and trunks. What our rules would have worked out is worked out here."""

from collections.abc import Mapping, Sequence

from deuteron.model import names
from deuteron.model.keys import KeyKind
from deuteron.ops.adopt.fabric import Fabric
from deuteron.ops.adopt.inventory import BINDINGS
from deuteron.ops.adopt.networks import Segments
from deuteron.ops.adopt.rows import Rows
from deuteron.resources.machinery.context import Json
from deuteron.resources.ports import binding, profiles, status
from deuteron.resources.sriov import cards
from deuteron.store import tables as t


def translate(rows: Rows, fabric: Fabric, segments: Segments, routers: Mapping[str, str]) -> None:
    """`routers` has the router of each interface and gateway."""
    in_trunks: dict[str, Json] = {}
    for trunk in rows.items("trunks"):
        rows.carry("trunks", trunk)
        in_trunks[trunk["port_id"]] = {"trunk_id": trunk["id"]}
        for subport in trunk["sub_ports"]:
            place = {"trunk_id": trunk["id"], "trunk_tag": subport["segmentation_id"]}
            in_trunks[subport["port_id"]] = place
            # ML2/OVS leaves these out. They are in our answer too, which is compared with this.
            if port := rows.cloud["ports"].get(subport["port_id"]):
                tagging = {"parent_name": trunk["port_id"], "tag": subport["segmentation_id"]}
                port["binding:profile"] = {**(port["binding:profile"] or {}), **tagging}
    for port in rows.items("ports"):
        id_, profile = port["id"], port["binding:profile"] or {}
        row = rows.carry(
            "ports",
            {"ip_allocation": "immediate", **port},
            **in_trunks.get(id_, {}),
            router_id=routers.get(id_),
            has_dhcp_opts=bool(port.get("extra_dhcp_opts")),
            profile=profile,
            vif_details=port["binding:vif_details"] or {},
            is_external=profiles.is_external(port["binding:vnic_type"], profile),
            migrating_to=profile.get(profiles.MIGRATING_TO) or None,
        )
        _place(rows, row, fabric, segments.get(port["network_id"], ()))
        _children(rows, port)


def _place(rows: Rows, row: Json, fabric: Fabric, segments: Sequence[Json]) -> None:
    is_up, is_subport = row["status"] == status.ACTIVE, row["trunk_tag"] is not None
    if row["vif_type"] == binding.FAILED:
        row["binding_refusal"] = "Neutron could not bind it"
    if row["vif_type"] in (binding.UNBOUND, binding.FAILED) or not row["host"]:
        return
    if row["vnic_type"] == "remote-managed":
        requested = fabric.column(KeyKind.PORT, row["id"], "options").get("requested-chassis", "")
        row["card_host"] = requested.partition(",")[0] or None
    name = row["card_host"] or row["host"]
    is_in_ovn = row["vif_type"] not in cards.VIF_TYPES
    is_gateway = row["router_id"] and row["device_owner"] == names.ROUTER_GATEWAY_OWNER
    if is_gateway or (is_up and is_in_ovn and not row["router_id"]):
        row["up_on_host"] = name
    if is_subport:
        return
    host = fabric.hosts.by_name.get(name)
    row["chassis"] = host.chassis if host and is_in_ovn else None
    if not row["router_id"]:
        reached = [s for s in segments if host and s["physical_network"] in (None, *host.physnets)]
        row["segment_id"] = next((segment["id"] for segment in reached or segments), None)
        if not is_up:
            rows.add(t.provisioning_blocks, port_id=row["id"], entity=status.L2)


def _children(rows: Rows, port: Json) -> None:
    own = {"port_id": port["id"]}
    for entry in port["fixed_ips"]:
        rows.add(t.port_addresses, **own, **entry)
    for pair in port.get("allowed_address_pairs") or ():
        rows.add(t.address_pairs, **own, **pair)
    for group_id in port.get("security_groups") or ():
        rows.add(t.port_security_groups, **own, security_group_id=group_id)
    for inactive in rows.cloud[BINDINGS].get(port["id"], {}).get("inactive", ()):
        maps = {name: inactive[name] or {} for name in ("profile", "vif_details")}
        rows.add(t.inactive_bindings, **own, **{**inactive, **maps})

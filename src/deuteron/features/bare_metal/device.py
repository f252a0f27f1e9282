"""Configures a switch through its class in networking-generic-switch. Every call blocks."""

from collections.abc import Collection, Sequence
from importlib.metadata import entry_points
from typing import Any

from deuteron.core.config import parsers
from deuteron.core.json import Json
from deuteron.features.bare_metal.links import VlanChange
from deuteron.features.bare_metal.options import DEVICE_CLASSES, Switch
from deuteron.features.bare_metal.tables import LinkConfig

# The outbox tries again, and keeps two servers from one link.
_OVERRIDES = {"ngs_ssh_connect_timeout": "0", "ngs_batch_requests": "false"}


class Device:
    def __init__(self, switch: Switch) -> None:
        from oslo_service import backend

        # The classes would otherwise ask for eventlet.
        backend.init_backend(backend.BackendType.THREADING)
        (entry,) = entry_points(group=DEVICE_CLASSES, name=switch.section["device_type"])
        self._device: Any = entry.load()({**switch.section, **_OVERRIDES}, switch.name)
        self._is_netmiko = switch.section["device_type"].startswith("netmiko_")
        self._sets_mtu = parsers.boolean(switch.section.get("ngs_manage_mtu", "false"))

    def set_vlan(self, change: VlanChange) -> None:
        call = self._device.add_network if change.is_present else self._device.del_network
        call(change.vlan, change.network_id)

    def set_link(
        self,
        name: str,
        wanted: LinkConfig | None,
        former: Sequence[LinkConfig],
        *,
        is_in_place: bool,
    ) -> None:
        """`former` is all that the port may have. What goes comes before what is added."""
        if wanted and is_in_place:
            self._retag(name, wanted, [set(config.tagged or ()) for config in former])
            return
        if wanted and wanted.tagged is not None:
            self._require_trunks(is_bond=wanted.is_bond)
        for config in (config for config in former if config != wanted):
            unplug = (
                self._device.unplug_bond_from_network
                if config.is_bond
                else self._device.delete_port
            )
            unplug(name, config.vlan, **_trunk(config))
        if wanted:
            self._plug(name, wanted)

    def _require_trunks(self, *, is_bond: bool) -> None:
        """Asked before the port loses what it has."""
        device = self._device
        if not (device.support_trunk_on_bond_ports if is_bond else device.support_trunk_on_ports):
            raise NotImplementedError("its device_type cannot make this port a trunk")

    def _plug(self, name: str, config: LinkConfig) -> None:
        device = self._device
        self._add_vlans(config, [vlan for vlan, _ in config.networks])
        plug = device.plug_bond_to_network if config.is_bond else device.plug_port_to_network
        plug(name, config.vlan, **_trunk(config), **({"mtu": config.mtu} if self._sets_mtu else {}))

    def _retag(self, name: str, wanted: LinkConfig, former: Sequence[set[int]]) -> None:
        """Traffic on the other VLANs goes on."""
        profile = {"local_group_information": {"bond_mode": "802.3ad"}} if wanted.is_bond else {}
        # Some of Netmiko's classes do not take it, and none uses it.
        whole = {} if self._is_netmiko else _trunk(wanted)
        tags = set(wanted.tagged or ())
        if extra := set.union(*former) - tags:
            self._device.del_subports_on_trunk(profile, name, _subports(extra), **whole)
        if missing := tags - set.intersection(*former):
            self._add_vlans(wanted, missing)
            self._device.add_subports_on_trunk(profile, name, _subports(missing), **whole)

    def _add_vlans(self, config: LinkConfig, vlans: Collection[int]) -> None:
        """The switch may be newer than the network, or have been away when that was made."""
        for vlan, network_id in config.networks:
            if vlan in vlans:
                self._device.add_network(vlan, network_id)


def _subports(tags: Collection[int]) -> list[Json]:
    return [{"segmentation_type": "vlan", "segmentation_id": tag} for tag in sorted(tags)]


def _trunk(config: LinkConfig) -> Json:
    if config.tagged is None:
        return {}
    return {
        "trunk_details": {"segmentation_id": config.vlan, "sub_ports": _subports(config.tagged)}
    }

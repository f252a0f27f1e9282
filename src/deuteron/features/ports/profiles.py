"""What clients say about how a port is to be plugged, and the columns that follow from it."""

from dataclasses import replace
from typing import Any

import msgspec

from deuteron.core.errors import invalid_input
from deuteron.core.json import Json
from deuteron.core.resources import values as v
from deuteron.core.resources.declaration import ALWAYS, ON_CREATE, Field
from deuteron.features.ports.options import (
    DEVICE_PROFILE_PLUGIN,
    HARDWARE_OFFLOAD_PLUGIN,
    NUMA_PLUGIN,
    TRUSTED_PLUGIN,
    UPLINK_STATUS_PLUGIN,
)
from deuteron.features.ports.tables import Port

MIGRATING_TO = "migrating_to"

_MAX_LENGTH = 4095
_EXTERNAL_TYPES = ("direct", "direct-physical", "macvtap", "baremetal")
_SWITCHDEV = "switchdev"


def _host(name: str) -> str:
    # In `requested-chassis`, a comma would name a second host.
    if "," in name:
        raise v.Invalid(f"'{name}' is not one host name")
    return name


HOST = v.refined(v.TEXT, _host)
VNIC_TYPE = v.one_of(
    *("normal", *_EXTERNAL_TYPES, "virtio-forwarder", "smart-nic", "vdpa", "remote-managed"),
    *("accelerator-direct", "accelerator-direct-physical"),
)
# Keys that reach OVN. Those of one set come together.
_SETS: tuple[dict[str, v.Type], ...] = (
    {"parent_name": v.UUID, "tag": v.between(0, 4095)},
    {"vtep-physical-switch": v.TEXT, "vtep-logical-switch": v.TEXT},
    {"card_serial_number": v.TEXT, "pf_mac_address": v.MAC, "vf_num": v.NON_NEGATIVE},
    {MIGRATING_TO: v.optional(HOST)},
)
# Nova gives these for any virtual function.
_ALSO_ALONE = {"pf_mac_address", "vf_num"}


def _profile(profile: Any) -> Json:
    if not isinstance(profile, dict):
        raise v.Invalid(f"'{profile}' is not a dictionary")
    encoded = msgspec.json.encode(profile)
    if len(encoded) > _MAX_LENGTH:
        raise invalid_input("binding:profile value too large")
    if b"\\u0000" in encoded:
        raise v.Invalid("It cannot hold a NUL character")
    capabilities = profile.get("capabilities", [])
    if not isinstance(capabilities, list) or not all(isinstance(c, str) for c in capabilities):
        raise invalid_input("Invalid binding:profile. capabilities must be of type list.")
    for keys in _SETS:
        if (keys.keys() - _ALSO_ALONE) & profile.keys():
            if not keys.keys() <= profile.keys():
                raise invalid_input(f"Invalid binding:profile. {', '.join(keys)} are all required")
            profile = profile | {name: type_.parse(profile[name]) for name, type_ in keys.items()}
    return dict(profile)


PROFILE = v.optional(v.Type(_profile, v.OBJECT.schema), dict)
FIELDS = (
    Field(
        "device_profile",
        v.optional(v.TEXT),
        ON_CREATE,
        plugin=DEVICE_PROFILE_PLUGIN,
        is_always_accepted=True,
    ),
    Field(
        "hardware_offload_type",
        v.optional(v.one_of(_SWITCHDEV)),
        ON_CREATE,
        plugin=HARDWARE_OFFLOAD_PLUGIN,
    ),
    Field(
        "numa_affinity_policy",
        v.optional(v.one_of("required", "preferred", "legacy", "socket")),
        ALWAYS,
        plugin=NUMA_PLUGIN,
        is_always_accepted=True,
    ),
    Field("trusted", v.optional(v.BOOLEAN), ALWAYS, plugin=TRUSTED_PLUGIN),
    Field("propagate_uplink_status", v.BOOLEAN, ALWAYS, True, plugin=UPLINK_STATUS_PLUGIN),
)


def completed(port: Port, profile: Json) -> Json:
    """Nova finds two of the port's own fields in the profile."""
    profile, capabilities = dict(profile), profile.get("capabilities", ())
    if port.trusted is not None:
        profile["trusted"] = port.trusted
    if port.hardware_offload_type and port.hardware_offload_type not in capabilities:
        profile["capabilities"] = [*capabilities, port.hardware_offload_type]
    return profile


def is_external(vnic_type: str, profile: Json) -> bool:
    return vnic_type in _EXTERNAL_TYPES and _SWITCHDEV not in profile.get("capabilities", ())


def with_derived(port: Port) -> Port:
    """With the columns that follow from what the client has said."""
    profile = completed(port, port.profile)
    outside, target = is_external(port.vnic_type, profile), profile.get(MIGRATING_TO) or None
    if (profile, outside, target) == (port.profile, port.is_external, port.migrating_to):
        return port
    return replace(
        port,
        profile=profile,
        is_external=outside,
        migrating_to=target,
        ready_on_host=port.ready_on_host if target == port.migrating_to else None,
    )

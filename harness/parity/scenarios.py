"""Each scenario, and what both Neutron and Deuteron must be configured with for it."""

import json

from deuteron.lab.server import merged
from harness import snapshots
from harness.parity import (
    bare_metal,
    evpn,
    firewalls,
    metering,
    ovn_bgp,
    port_kinds,
    routing,
    scenario,
    services,
    tap_mirrors,
    transcript,
    vpns,
)
from harness.parity.differences import comparable

_ROUTING = merged(scenario.CONFIG, {"DEFAULT": {"service_plugins": "ovn-router,port_forwarding"}})
_DISTRIBUTED = {"ovn": {"enable_distributed_floating_ip": True, "ovn_router_indirect_snat": False}}
_DRIVERS = (
    *("port_security", "qos", "dns_domain_keywords", "port_trusted", "port_device_profile"),
    *("uplink_status_propagation", "uplink_status_propagation_updatable"),
    *("port_numa_affinity_policy", "port_hardware_offload_type"),
)
_EVERYTHING = merged(
    scenario.CONFIG,
    {
        "DEFAULT": {"service_plugins": "ovn-router,qos,trunk,segments,log,pvlan"},
        "ml2": {"extension_drivers": ",".join(_DRIVERS)},
    },
)

SCENARIOS = {
    "port_kinds": (port_kinds.play, _EVERYTHING),
    "services": (services.play, _EVERYTHING),
    "tap_mirrors": (
        tap_mirrors.play,
        merged(scenario.CONFIG, {"DEFAULT": {"service_plugins": "ovn-router,taas,tapmirror"}}),
    ),
    "firewalls": (
        firewalls.play,
        merged(scenario.CONFIG, {"DEFAULT": {"service_plugins": "ovn-router,firewall_v2"}}),
    ),
    "bare_metal": (bare_metal.play, merged(scenario.CONFIG, bare_metal.CONFIG)),
    "vpns": (
        vpns.play,
        merged(scenario.CONFIG, {"DEFAULT": {"service_plugins": "ovn-router,ovn-vpnaas"}}),
    ),
    "metering": (metering.play, {"DEFAULT": {"service_plugins": "ovn-router,metering"}}),
    "speakers": (
        vpns.play_speakers,
        merged(scenario.CONFIG, {"DEFAULT": {"service_plugins": "ovn-router,bgp"}}),
    ),
    "ovn_bgp": (ovn_bgp.play, merged(scenario.CONFIG, ovn_bgp.CONFIG)),
    "evpn": (evpn.play, merged(scenario.CONFIG, evpn.CONFIG)),
    "core": (scenario.play, scenario.CONFIG),
    "routing": (routing.play, _ROUTING),
    "distributed": (routing.play_distributed, merged(_ROUTING, _DISTRIBUTED)),
}


def assert_as_recorded(lab, name, overrides=None):
    play, config = SCENARIOS[name]
    lab.start_server(merged(config, {"deuteron": {"chassis_grace": 0.01}}, overrides or {}))
    ours = transcript.Transcript(lab.api, lab.ovn, lab.central.nb.remote, lab.central.sb.remote)
    play(ours)
    both = json.loads(json.dumps(ours.entries)), transcript.load(name)
    played, recorded = (comparable(entries, name) for entries in both)
    for actual, expected in zip(played, recorded, strict=True):
        if expected["ask"].startswith("NB "):
            found = snapshots.differences(expected["answer"], actual["answer"])
            assert not found, "\n".join([expected["ask"], *found])
        assert actual == expected, expected["ask"]

"""What the metadata service notes about its host in SB."""

import json
import uuid

from deuteron.agent.heartbeat import Identity
from deuteron.agent.local_host import LocalHost
from deuteron.core import names
from deuteron.core.config.agent import Liveness
from deuteron.core.ovsdb.replica import Row

_MOST_MISPLUGGED = 50

_METADATA_AGENT = Identity(
    names.METADATA_AGENT_KEYS, "metadata_agent", uuid.UUID("d34bf9f6-da32-4871-9af8-15a4626b41ab")
)
_OVN_AGENT = Identity(
    names.OVN_AGENT_KEYS, "ovn_agent", uuid.UUID("fd7e0970-7164-11ed-80f0-00000003158a")
)


def wanted(settings: Liveness, host: LocalHost, private: Row) -> dict[str, str | None]:
    both = _METADATA_AGENT, _OVN_AGENT
    ours, other = reversed(both) if settings.is_ovn_agent else both
    return {
        **ours.notes(private["name"]),
        # The server passes it on to Nova in each binding.
        names.BRIDGE_KEY: host.switch.bridge_name,
        names.MISPLUGGED_KEY: _misplugged(host),
        **dict.fromkeys(other.keys),
    }


def _misplugged(host: LocalHost) -> str | None:
    """For `explain`, which cannot see this host's switch."""
    faults = ((id_, host.switch.what_is_wrong_with(id_)) for id_ in host.bindings.unclaimed())
    found = sorted((port_id, fault) for port_id, fault in faults if fault)
    return json.dumps(dict(found[:_MOST_MISPLUGGED])) if found else None

"""Loads a gateway's connections into its strongSwan, starts them and tells their state.

Sessions and their children are named after a digest of their settings. So whatever runs under
another name is out of date, and a restarted agent finds the rest as it should be. These calls
block.
"""

import contextlib
import hmac
import random
import re
import time
from collections.abc import Callable, Container, Iterable, Mapping
from ipaddress import ip_address, ip_interface
from typing import Any, NamedTuple

import msgspec
from vici.exception import CommandException

from deuteron.agent.vpn import swanctl, wiring
from deuteron.agent.vpn.charon import Charon
from deuteron.agent.vpn.resolver import Resolver
from deuteron.agent_protocol.vpn import Connection, Gateway, Report, TunnelState
from deuteron.core.json import Json

_LOG_LINE = re.compile(r"\[[A-Z]{3}\] <(\w+)\|\d+> (.*)")
_FAULTS = {
    TunnelState.WRONG_KEY: (
        *("AUTHENTICATION_FAILED", "AUTH_FAILED", "MAC mismatched", "decryption failed"),
        "calculated HASH does not match",
    ),
    TunnelState.NO_PROPOSAL: ("NO_PROPOSAL_CHOSEN", "no acceptable proposal"),
    TunnelState.WRONG_SUBNETS: (
        "TS_UNACCEPTABLE",
        "INVALID_ID_INFORMATION",
        "no matching CHILD_SA",
    ),
    TunnelState.CONNECTING: ("giving up after",),
}
# Random, so that two gateways do not keep calling each other at the same moment.
_PAUSE_BETWEEN_CALLS = 3.0, 8.0
_AT_ONCE = {"timeout": -1}


class _Loaded(NamedTuple):
    connection: Connection
    session: str
    children: list[str]


class Tunnels:
    def __init__(self, charon: Charon, secret: str, *, strict: bool) -> None:
        self._charon, self._secret, self._strict = charon, secret.encode(), strict
        self.resolver = Resolver()
        self._loaded: list[_Loaded] = []
        # The states of the connections that are not loaded.
        self._others: Report = {}
        # By session.
        self._faults: dict[str, TunnelState] = {}
        self._next_call: dict[str, float] = {}

    def load(self, gateway: Gateway, *, in_userspace: bool) -> None:
        self._loaded, self._others = [], {}
        sessions: dict[str, Json] = {}
        keys: dict[str, str] = {}
        peers = self.resolver.addresses_of({each.ike.peer_address for each in gateway.connections})
        for connection in gateway.connections:
            ike = connection.ike
            if not connection.is_enabled:
                self._others[connection.id] = TunnelState.DISABLED
            elif not (ends := _ends(gateway, peers[ike.peer_address])):
                self._others[connection.id] = TunnelState.UNRESOLVED
            else:
                settings = swanctl.session(ike, *ends, strict=self._strict)
                keys[name := self._digest(settings, ike.psk)] = ike.psk
                xfrm_id = 0 if in_userspace else wiring.XFRM_ID
                wanted = swanctl.children(connection, strict=self._strict, xfrm_id=xfrm_id)
                children = {self._digest(each): each for each in wanted}
                sessions.setdefault(name, {**settings, "children": {}})["children"] |= children
                self._loaded.append(_Loaded(connection, name, [*children]))
        with self._charon.session() as charon:
            self._unload_others(charon, sessions)
            for name, settings in sessions.items():
                self._load_one(charon, name, settings, keys[name])

    def check(self) -> Report:
        self._read_faults()
        with self._charon.session() as charon:
            running = _running(charon)
            up = {
                (name, child["name"].decode())
                for name, session in running
                for child in session["child-sas"].values()
                if child["state"] in (b"INSTALLED", b"REKEYING")
            }
            busy = {name for name, session in running if session.get("tasks-active")}
            for name in {each.session for each in self._loaded} - busy:
                self._call(charon, name, up)
        return self._others | {each.connection.id: self._state(each, up) for each in self._loaded}

    def _digest(self, *parts: object) -> str:
        """Keyed, because the names appear in the log, and a key could be guessed from them."""
        return hmac.digest(self._secret, msgspec.json.encode(parts), "sha256").hex()[:16]

    def _load_one(self, charon: Any, name: str, settings: Json, psk: str) -> None:
        owners = [settings[side]["id"] for side in ("local", "remote")]
        try:
            charon.load_shared({"id": name, "type": "IKE", "data": psk.encode(), "owners": owners})
            charon.load_conn({name: settings})
        except CommandException:
            refused = [each.connection.id for each in self._loaded if each.session == name]
            self._others |= dict.fromkeys(refused, TunnelState.FAILED)
            self._loaded = [each for each in self._loaded if each.session != name]

    def _unload_others(self, charon: Any, sessions: Mapping[str, Json]) -> None:
        loaded = {name.decode() for name in charon.get_conns()["conns"]}
        for name in loaded - sessions.keys():
            charon.unload_conn({"name": name})
            self._faults.pop(name, None)
            self._next_call.pop(name, None)
        for name in {name.decode() for name in charon.get_shared()["keys"]} - sessions.keys():
            charon.unload_shared({"id": name})
        for name, session in _running(charon):
            if name not in sessions:
                _ask(charon.terminate, {"ike-id": session["uniqueid"], "force": "yes"})
                continue
            for child in session["child-sas"].values():
                if child["name"].decode() not in sessions[name]["children"]:
                    _ask(charon.terminate, {"child-id": child["uniqueid"]})

    def _call(self, charon: Any, name: str, up: Container[tuple[str, str]]) -> None:
        missing = [
            child
            for each in self._loaded
            if each.session == name and each.connection.initiates
            for child in each.children
            if (name, child) not in up
        ]
        if missing and time.monotonic() >= self._next_call.get(name, 0):
            self._next_call[name] = time.monotonic() + random.uniform(*_PAUSE_BETWEEN_CALLS)
            for child in missing:
                _ask(charon.initiate, {"ike": name, "child": child})

    def _read_faults(self) -> None:
        sessions = {each.session for each in self._loaded}
        for found in filter(None, map(_LOG_LINE.search, self._charon.new_log_lines())):
            name, text = found.groups()
            if name in sessions and text.startswith("CHILD_SA") and "established" in text:
                self._faults.pop(name, None)
            for state, signs in _FAULTS.items() if name in sessions else ():
                if any(sign in text for sign in signs):
                    self._faults[name] = state

    def _state(self, loaded: _Loaded, up: Container[tuple[str, str]]) -> TunnelState:
        are_up = [(loaded.session, child) in up for child in loaded.children]
        # With IKEv1 the peer may accept only some pairs of subnets.
        is_refused = self._faults.get(loaded.session) is TunnelState.WRONG_SUBNETS
        if all(are_up) or (any(are_up) and not is_refused):
            return TunnelState.UP
        idle = TunnelState.CONNECTING if loaded.connection.initiates else TunnelState.WAITING
        return self._faults.get(loaded.session, idle)


def _running(charon: Any) -> list[tuple[str, Json]]:
    return [item for entry in charon.list_sas({"noblock": "yes"}) for item in entry.items()]


def _ask(command: Callable[[Json], Iterable[object]], arguments: Json) -> None:
    """Without waiting for the peer. What it is about may have gone meanwhile."""
    with contextlib.suppress(CommandException):
        list(command(arguments | _AT_ONCE))


def _ends(gateway: Gateway, peers: Iterable[str]) -> tuple[str, str] | None:
    """Our address and the peer's, of one IP version."""
    own = {
        ip_interface(each).version: each.partition("/")[0] for each in gateway.external.addresses
    }
    for found in peers:
        if local := own.get(ip_address(found).version):
            return local, found
    return None

"""What the agent makes of a peer's identity and name."""

import socket

import pytest

from deuteron.agent.vpn import swanctl
from deuteron.agent.vpn.resolver import Resolver


@pytest.mark.parametrize(
    ("given", "type_", "value"),
    [
        ("vpn.example", "fqdn", "vpn.example"),
        ("@vpn.example", "fqdn", "vpn.example"),
        ("a@vpn.example", "rfc822", "a@vpn.example"),
        ("keyid:site", "keyid", "site"),
    ],
)
def test_an_identity_has_the_type_that_strongswan_would_give_it(given, type_, value):
    assert swanctl._identity(given) == f"{type_}:#{value.encode().hex()}"


def test_a_peer_keeps_its_address_through_a_failed_or_reordered_lookup(monkeypatch):
    answers = iter([["192.0.2.9"], None, ["192.0.2.1", "192.0.2.9"], ["192.0.2.1"]])

    def lookup(_name, _port):
        if (found := next(answers)) is None:
            raise socket.gaierror
        return [(0, 0, 0, "", (address, 0)) for address in found]

    monkeypatch.setattr(socket, "getaddrinfo", lookup)
    resolver = Resolver()
    used = [resolver.addresses_of({"peer.test"})["peer.test"][0] for _ in range(4)]
    assert used == ["192.0.2.9"] * 3 + ["192.0.2.1"]

"""Translates connections into the settings that strongSwan takes through its socket. Pure."""

from ipaddress import ip_address

from deuteron.agent_protocol.vpn import Connection, Ike, Policy
from deuteron.core.json import Json

_GROUPS = dict(
    zip(
        (2, 5, *range(14, 32)),
        (
            *("modp1024", "modp1536", "modp2048", "modp3072", "modp4096", "modp6144", "modp8192"),
            *("ecp256", "ecp384", "ecp521", "modp1024s160", "modp2048s224", "modp2048s256"),
            *("ecp192", "ecp224", "ecp224bp", "ecp256bp", "ecp384bp", "ecp512bp", "curve25519"),
        ),
        strict=True,
    )
)


def session(ike: Ike, local_address: str, peer_address: str, *, strict: bool) -> Json:
    return {
        "version": ike.version,
        "local_addrs": [local_address],
        "remote_addrs": [peer_address],
        "proposals": _offers(_proposal(ike.policy), strict),
        "aggressive": "yes" if ike.is_aggressive else "no",
        "mobike": "no",
        # A peer whose gateway has moved calls again, and its old session is dead.
        "unique": "replace",
        "dpd_delay": ike.dpd_interval,
        "dpd_timeout": ike.dpd_timeout,
        "rekey_time": ike.policy.lifetime * 9 // 10,
        "local": {"auth": "psk", "id": _identity(ike.local_id or local_address)},
        "remote": {"auth": "psk", "id": _identity(ike.peer_id or peer_address)},
    }


def children(connection: Connection, *, strict: bool, xfrm_id: int) -> list[Json]:
    policy, local, peers = connection.policy, connection.local_cidrs, connection.peer_cidrs
    proposal = _proposal(
        policy,
        encrypts=connection.protocol == "esp",
        # Such a cipher authenticates by itself.
        authenticates=connection.protocol == "ah" or "cm-" not in policy.encryption,
    )
    common = {
        f"{connection.protocol}_proposals": _offers(proposal, strict),
        "mode": connection.mode,
        "rekey_time": policy.lifetime * 9 // 10,
        "life_time": policy.lifetime,
        "if_id_in": xfrm_id,
        "if_id_out": xfrm_id,
    }
    # IKEv1 can name only one pair of subnets at a time.
    pairs = [([one], [other]) for one in local for other in peers]
    selectors = pairs if connection.ike.version == 1 else [([*local], [*peers])]
    return [{**common, "local_ts": ours, "remote_ts": theirs} for ours, theirs in selectors]


def _proposal(policy: Policy, *, encrypts: bool = True, authenticates: bool = True) -> str:
    words = [policy.encryption] * encrypts + [policy.authentication] * authenticates
    group = _GROUPS[int(policy.group.removeprefix("group"))]
    return "-".join([*(word.replace("-", "") for word in words), group])


def _offers(proposal: str, strict: bool) -> list[str]:
    """Neutron's agent also offers strongSwan's defaults, and existing tunnels may rely on them."""
    return [proposal] if strict else [proposal, "default"]


def _identity(text: str) -> str:
    """Without its type, strongSwan would take parts of a name for its own syntax."""
    try:
        return str(ip_address(text))
    except ValueError:
        type_, value = "rfc822" if "@" in text[1:] else "fqdn", text.removeprefix("@")
    if text.startswith("keyid:"):
        type_, value = text.split(":", 1)
    return f"{type_}:#{value.encode().hex()}"

"""Short ways to make VPNs, and a plain strongSwan as their peer."""

import contextlib
import uuid

from deuteron.agent_protocol import sealing
from deuteron.agent_protocol.vpn import HEARTBEAT_KEY, PUBLIC_KEY
from deuteron.core import names
from deuteron.lab.processes import Daemon, wait_for

SERVICES, CONNECTIONS = "vpn/vpnservices", "vpn/ipsec-site-connections"
GROUPS, IKE_POLICIES, IPSEC_POLICIES = "vpn/endpoint-groups", "vpn/ikepolicies", "vpn/ipsecpolicies"
# It would break out of any of strongSwan's files.
KEY = 'k3y "}\n include /etc/passwd # é $x'

_PEERS_DAEMON = """charon {
    load = random nonce openssl hmac kdf kernel-libipsec! kernel-netlink socket-default vici
}
"""
_PEERS_CONNECTION = """connections {{
    cloud {{
        version = 2
        remote_addrs = {gateway}
        proposals = aes256-sha256-modp2048
        local {{
            auth = psk
            id = @branch.example
        }}
        remote {{
            auth = psk
        }}
        children {{
            office {{
                local_ts = {own}/32
                remote_ts = {cidr}
                esp_proposals = aes128gcm16-modp2048
            }}
        }}
    }}
}}
secrets {{
    ike {{
        secret = 0x{key}
    }}
}}
"""


def service(project, router, network=None, **values):
    subnet_id = network and network["subnets"][0]
    return project.create(SERVICES, values, router_id=router["id"], subnet_id=subnet_id)


def connect(project, service, peer_address, peer_cidrs=None, ike=None, ipsec=None, **values):
    own = {
        "vpnservice_id": service["id"],
        "ikepolicy_id": project.create(IKE_POLICIES, ike)["id"],
        "ipsecpolicy_id": project.create(IPSEC_POLICIES, ipsec)["id"],
        **{"peer_address": peer_address, "peer_id": peer_address, "peer_cidrs": peer_cidrs},
    }
    return project.create(CONNECTIONS, {"psk": KEY, **own, **values})


def wait_for_status(project, connection, status, timeout=40):
    path = f"{CONNECTIONS}/{connection['id']}"
    wait_for(f"the tunnel to be {status}", lambda: project.get(path)["status"] == status, timeout)


def register_agent(chassis, id_=None):
    """On a `FakeChassis`. Returns the agent's id and its private key."""
    id_, key = id_ or str(uuid.uuid4()), sealing.new_private_key()
    notes = {PUBLIC_KEY: sealing.public_key(key), HEARTBEAT_KEY: "1 600"}
    notes[names.VPN_AGENT_KEYS.last_ping_answered] = str(10**6)
    chassis.note({names.VPN_AGENT_KEYS.id: id_, **notes})
    return id_, key


@contextlib.contextmanager
def plain_peer(lab, gateway, cidr):
    """In the lab's outside, set up by hand. Behind it is `Outside.FAR_AWAY`."""
    outside, home = lab.outside, lab.home / f"peer-{uuid.uuid4().hex[:8]}"
    home.mkdir()
    (home / "strongswan.conf").write_text(_PEERS_DAEMON)
    values = {"gateway": gateway, "own": outside.FAR_AWAY, "cidr": cidr, "key": KEY.encode().hex()}
    (file := home / "swanctl.conf").write_text(_PEERS_CONNECTION.format(**values))
    argv = outside.namespace.command(["/usr/lib/ipsec/charon"])
    daemon = Daemon(argv, home / "log", {"STRONGSWAN_CONF": str(home / "strongswan.conf")})
    try:
        load = "swanctl", "--load-all", "--file", str(file)
        daemon.wait_until("the peer", lambda: outside.run(*load).returncode == 0)
        yield
    finally:
        daemon.kill()
        outside.run("rm", "-f", "/run/charon.pid")

import ssl
from collections.abc import Sequence


def context_for(remotes: Sequence[str], key: str, cert: str, ca: str) -> ssl.SSLContext | None:
    """None if no remote needs one. Raises OSError if the files cannot be used."""
    if not any(remote.startswith("ssl:") for remote in remotes):
        return None
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    # As in Open vSwitch, the private CA vouches for a peer; certificates carry no host name.
    context.check_hostname = False
    context.load_verify_locations(ca)
    # Nobody is there to type a password.
    context.load_cert_chain(cert, key, password="")
    return context

import random


def random_mac(base_mac: str) -> str:
    """Keeps the base's first three octets, and its fourth unless that is 00."""
    octets = base_mac.split(":")
    kept = octets[:3] if octets[3] == "00" else octets[:4]
    return ":".join([*kept, random.randbytes(6 - len(kept)).hex(":")])

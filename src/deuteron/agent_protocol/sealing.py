"""Encrypts a message for one host, so that it can travel through OVN's databases.

The two keys agree on a third by X25519. AES-SIV needs no nonce, so the same message always gives
the same text, as a projection requires.
"""

import base64
import re

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.asymmetric.x25519 import X25519PrivateKey, X25519PublicKey
from cryptography.hazmat.primitives.ciphers.aead import AESSIV
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.kdf.hkdf import HKDF

_KEY = re.compile(r"[0-9a-f]{64}")


class Unreadable(Exception):
    """It is for another key, or damaged."""


def new_private_key() -> str:
    return X25519PrivateKey.generate().private_bytes_raw().hex()


def public_key(private_key: str) -> str:
    return _private(private_key).public_key().public_bytes_raw().hex()


def is_key(text: str) -> bool:
    return _KEY.fullmatch(text) is not None


def seal(message: bytes, own_private_key: str, recipients_key: str) -> str:
    encrypted = _cipher(own_private_key, recipients_key).encrypt(message, None)
    return f"{public_key(own_private_key)} {base64.b64encode(encrypted).decode()}"


def unseal(text: str, own_private_key: str) -> bytes:
    senders_key, _, encrypted = text.partition(" ")
    try:
        return _cipher(own_private_key, senders_key).decrypt(base64.b64decode(encrypted), None)
    except (InvalidTag, ValueError):
        raise Unreadable from None


def _private(key: str) -> X25519PrivateKey:
    return X25519PrivateKey.from_private_bytes(bytes.fromhex(key))


def _cipher(private_key: str, others_key: str) -> AESSIV:
    shared = _private(private_key).exchange(
        X25519PublicKey.from_public_bytes(bytes.fromhex(others_key))
    )
    return AESSIV(HKDF(SHA256(), 64, salt=None, info=b"deuteron").derive(shared))

"""Seals what acal keeps in Label Studio for a rebuild, so that only its token can open it."""

import zlib
from base64 import b64decode, b64encode
from functools import lru_cache
from hashlib import scrypt

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESSIV

_SEALED = "x"
"""No hexadecimal key, as the first release wrote them, starts so."""


def seal(key: str, token: str, project_uid: str) -> str:
    """The same each time, so that an inbox is written only when something has changed."""
    return _SEALED + _cipher(token, project_uid).encrypt(key.encode(), None).hex()


def is_sealed(written: str) -> bool:
    return written.startswith(_SEALED)


def unseal(written: str, token: str, project_uid: str) -> str | None:
    """None if it was sealed with another token."""
    if not is_sealed(written):
        return written
    try:
        return _cipher(token, project_uid).decrypt(bytes.fromhex(written[1:]), None).decode()
    except (InvalidTag, ValueError):
        return None


def seal_text(text: str, token: str, project_uid: str) -> str:
    return b64encode(
        _cipher(token, project_uid).encrypt(zlib.compress(text.encode()), None)
    ).decode()


def unseal_text(written: str, token: str, project_uid: str) -> str | None:
    """None if it was sealed with another token, or has been changed since."""
    try:
        return zlib.decompress(
            _cipher(token, project_uid).decrypt(b64decode(written), None)
        ).decode()
    except (InvalidTag, ValueError, zlib.error):
        return None


@lru_cache(maxsize=64)
def _cipher(token: str, project_uid: str) -> AESSIV:
    # A legacy token can be chosen by hand, so guessing one must be slow.
    return AESSIV(scrypt(token.encode(), salt=project_uid.encode(), n=2**14, r=8, p=1))

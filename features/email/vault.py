"""Keyed pseudonyms, and encryption for the originals behind them."""

import hashlib
import os
from functools import cache, lru_cache
from typing import Any, Self

import msgspec
from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM

PSEUDONYM_PREFIX = "person-"

_NONCE_BYTES = 12


class Vault:
    """Without the key, nobody can tell whose a pseudonym is, even by trying every employee's address."""

    def __init__(self, key: bytes) -> None:
        hashing, sealing = (hashlib.blake2b(key, digest_size=32, person=use).digest() for use in (b"hash", b"seal"))
        self._hash = hashlib.blake2b(key=hashing, digest_size=16)
        self._cipher = AESGCM(sealing)
        self.token = lru_cache(maxsize=65_536)(self._token)
        """Eight bytes that stand for a text in running state."""

    def digest(self, content: bytes) -> bytes:
        keyed = self._hash.copy()
        keyed.update(content)
        return keyed.digest()

    def _token(self, text: str) -> bytes:
        return self.digest(text.encode())[:8]

    def pseudonym(self, address: str) -> str:
        return PSEUDONYM_PREFIX + self.token(address)[:6].hex()

    def seal(self, content: bytes) -> bytes:
        nonce = os.urandom(_NONCE_BYTES)
        return nonce + self._cipher.encrypt(nonce, content, None)

    def open(self, sealed: bytes) -> bytes:
        try:
            return self._cipher.decrypt(sealed[:_NONCE_BYTES], sealed[_NONCE_BYTES:], None)
        except (InvalidTag, ValueError):
            raise ValueError("it is damaged, or was encrypted with another key") from None


class Sealable(msgspec.Struct, array_like=True, gc=False):
    """A record that rests and travels only encrypted."""

    def seal(self, vault: Vault) -> bytes:
        return vault.seal(msgspec.msgpack.encode(self))

    @classmethod
    def open(cls, vault: Vault, sealed: bytes) -> Self:
        record: Self = _decoder(cls).decode(vault.open(sealed))
        return record


@cache
def _decoder(kind: type) -> msgspec.msgpack.Decoder[Any]:
    return msgspec.msgpack.Decoder(kind)

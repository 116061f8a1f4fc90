"""Keyed hashes of ids, which the service stores and exports in their place.

A token starts with its key's fingerprint, and is never hashed again.
"""

import hashlib
import os
from pathlib import Path

from fraudsieve.errors import InputError
from fraudsieve.schema.exports import FINGERPRINT_LENGTH, TOKEN_PREFIX

KEY_VARIABLE = "FRAUDSIEVE_KEY"
KEY_FILE = "key"

# Tokens are letters, so that they hold no run of digits that could be taken for a card number.
_LETTERS = bytes(ord("a") + byte % 26 for byte in range(256))


class Key:
    """The secret with which one service hashes its ids."""

    def __init__(self, secret: str) -> None:
        stretched = hashlib.sha256(os.fsencode(secret)).digest()
        self._hash = hashlib.blake2s(key=stretched, digest_size=20)
        self.fingerprint = (TOKEN_PREFIX + self._digest(""))[:FINGERPRINT_LENGTH]
        # No token gives this secret away, and it does not give away the key.
        self.secret_for_draws = hashlib.blake2s(key=stretched, person=b"draws").digest()

    @classmethod
    def find(cls, state: Path | None) -> "Key | None":
        """Take the key from the environment, else from a service's state."""
        if secret := os.environ.get(KEY_VARIABLE):
            return cls(secret)
        if state and (state / KEY_FILE).is_file():
            return cls((state / KEY_FILE).read_text("utf-8", "surrogateescape").strip())
        return None

    def token(self, text: str) -> str:
        """Hash an id, unless it is a token of this key already."""
        if not text.startswith(TOKEN_PREFIX):
            return self.fingerprint + self._digest(text)
        if not text.startswith(self.fingerprint):
            raise InputError("An id is a token from a service with another key.")
        return text

    def _digest(self, text: str) -> str:
        running = self._hash.copy()
        running.update(text.encode())
        return running.digest().translate(_LETTERS).decode()

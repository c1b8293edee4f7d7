"""The Ed25519 keys that sign seals. They are in the environment or the home, and never in the database."""

import hashlib
import os
import secrets
import tempfile
from pathlib import Path

from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey
from django.conf import settings


class SigningKey:
    """A private key, made from a secret text. `public` is its public half, in hex."""

    def __init__(self, secret: str) -> None:
        self.secret = secret
        self._private = Ed25519PrivateKey.from_private_bytes(hashlib.sha256(secret.encode()).digest())
        self.public = self._private.public_key().public_bytes_raw().hex()

    def sign(self, message: str) -> str:
        return self._private.sign(message.encode()).hex()


def signed_by(public: str, message: str, signature: str) -> bool:
    try:
        Ed25519PublicKey.from_public_bytes(bytes.fromhex(public)).verify(bytes.fromhex(signature), message.encode())
    except (InvalidSignature, ValueError):
        return False
    # Other spellings of the same bytes would make a checkpoint that cannot be read back.
    return signature == bytes.fromhex(signature).hex()


def fingerprint(public: str) -> str:
    """Returns the name by which people compare a public key: the SHA-256 of its hex digits."""
    return hashlib.sha256(public.encode()).hexdigest()


def held_keys() -> dict[str, SigningKey]:
    """Returns this machine's keys by their public halves: those in MESHSITE_SIGNING_KEY, then those in the home."""
    return {key.public: key for key in map(SigningKey, [*settings.SIGNING_KEYS, *_in_the_home()])}


def preferred_key() -> SigningKey:
    """Returns the key with which this machine would begin to sign. Generates one if it has none."""
    return next(iter(held_keys().values()), None) or generate_key()


def generate_key() -> SigningKey:
    """Adds a new key to the home. The others stay there until `keep_only`, so that a crash loses no key in use."""
    key = SigningKey(secrets.token_hex(32))
    replace_file(settings.SIGNING_KEY_FILE, "".join(f"{secret}\n" for secret in (key.secret, *_in_the_home())))
    return key


def keep_only(key: SigningKey) -> None:
    """Deletes every other key from the home."""
    if key.secret in _in_the_home():
        replace_file(settings.SIGNING_KEY_FILE, f"{key.secret}\n")
    else:
        settings.SIGNING_KEY_FILE.unlink(missing_ok=True)


def replace_file(path: Path, text: str) -> None:
    """Writes a file that only its owner can read. A crash leaves the old contents or the new."""
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with tempfile.NamedTemporaryFile("w", dir=path.parent, prefix=".draft-", delete=False) as draft:
        draft.write(text)
        draft.flush()
        os.fsync(draft.fileno())
    Path(draft.name).replace(path)


def _in_the_home() -> list[str]:
    path: Path = settings.SIGNING_KEY_FILE
    return path.read_text().split() if path.exists() else []

"""Encrypts ("seals") provider keys for storage, under the installation's secret key."""

import base64
from functools import lru_cache

from cryptography.fernet import Fernet, InvalidToken, MultiFernet
from django.conf import settings
from django.utils.crypto import salted_hmac

from decisions.errors import NoRoute


class UnreadableKey(NoRoute):
    def __init__(self) -> None:
        super().__init__(
            "A stored provider key was sealed under another secret key. "
            "Restore MESHSITE_SECRET_KEY, or enter the provider key again."
        )


def seal(key: str) -> str:
    return _cipher().encrypt(key.encode()).decode() if key else ""


def unseal(sealed: str) -> str:
    try:
        return _cipher().decrypt(sealed).decode() if sealed else ""
    except InvalidToken:
        raise UnreadableKey from None


def builtin_key() -> str:
    """Returns the bearer token that the built-in model's server requires when other machines can reach it."""
    return salted_hmac("meshsite.builtin-model", "bearer", algorithm="sha256").hexdigest()


def _cipher() -> MultiFernet:
    return _cipher_under(settings.SECRET_KEY, *settings.SECRET_KEY_FALLBACKS)


@lru_cache(maxsize=1)  # Every call through a provider's key needs it.
def _cipher_under(*secrets: str | bytes) -> MultiFernet:
    digests = (
        salted_hmac("meshsite.provider-keys", "fernet", secret=secret, algorithm="sha256").digest()
        for secret in secrets
    )
    return MultiFernet(Fernet(base64.urlsafe_b64encode(digest)) for digest in digests)

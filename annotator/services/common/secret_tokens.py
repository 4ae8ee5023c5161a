"""Generating and hashing the secrets of invitations and API tokens."""

import hashlib
from base64 import urlsafe_b64encode
from secrets import token_urlsafe

from django.utils.crypto import salted_hmac

SECRET_BYTES = 24


def generate_secret() -> str:
    return token_urlsafe(SECRET_BYTES)


def derive_secret(nonce: str, *parameters: object) -> str:
    """Return a secret that is the same for equal arguments, or a random one if `nonce` is empty.

    A resubmitted form has the same `nonce`, so its secret can be shown again without being stored.
    """
    message = repr((nonce or generate_secret(), *parameters))
    digest = salted_hmac("upwell.secret", message, algorithm="sha256").digest()
    return urlsafe_b64encode(digest[:SECRET_BYTES]).decode()


def hash_secret(secret: str) -> str:
    """Return the SHA-256 digest to store. A secret has 192 random bits, so a slow hash is unnecessary."""
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()

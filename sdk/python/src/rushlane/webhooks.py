"""Checks the webhooks that `rushlane relay` sends."""

import base64
import hmac
import time
from collections.abc import Iterable, Sequence
from typing import Protocol

from msgspec import Struct

from ._errors import InvalidRequestError, SignatureError
from ._json import UNREADABLE, decoder
from .models import WebhookEvent

__all__ = ["Headers", "verify"]

_TOLERANCE_SECONDS = 300


class Headers(Protocol):
    """A dict, or the headers of any web framework. The case of the names does not matter."""

    def items(self) -> Iterable[tuple[str, str]]: ...


class _Batch(Struct):
    events: list[WebhookEvent] | None = None


def verify(secret: str | Sequence[str], headers: Headers, body: bytes | str) -> list[WebhookEvent]:
    """Returns the events in `body`, which must be exactly as it arrived, or raises `SignatureError`.

    Pass several secrets while you rotate them. A secret that is malformed raises `ValueError`.
    """
    keys = [_key(each) for each in ([secret] if isinstance(secret, str) else secret)]
    if not keys:
        raise ValueError("at least one webhook secret is needed")
    named = {name.lower(): value for name, value in headers.items()}
    id, timestamp, signatures = (named.get(f"webhook-{name}") for name in ("id", "timestamp", "signature"))
    if not (id and timestamp and signatures):
        raise SignatureError("a webhook-id, webhook-timestamp or webhook-signature is missing", "signature")
    if not (timestamp.isdecimal() and abs(time.time() - float(timestamp)) <= _TOLERANCE_SECONDS):
        raise SignatureError("the webhook's timestamp is not within 5 minutes of this clock", "signature")

    body = _utf8(body) if isinstance(body, str) else body
    signed = _utf8(f"{id}.{timestamp}.") + body
    expected = [b"v1," + base64.b64encode(hmac.digest(key, signed, "sha256")) for key in keys]
    if not any(hmac.compare_digest(given, own) for given in _utf8(signatures).split() for own in expected):
        raise SignatureError("the webhook's signature does not match", "signature")

    try:
        events = decoder(_Batch)(body).events
        return [decoder(WebhookEvent)(body)] if events is None else events
    except UNREADABLE as error:
        raise InvalidRequestError(
            f"the webhook holds no Rushlane events: {error}", "invalid_request"
        ) from None


def _key(secret: str) -> bytes:
    text = secret.strip().removeprefix("whsec_").rstrip("=")
    try:
        if key := base64.b64decode(text + "=" * (-len(text) % 4), validate=True):
            return key
    except ValueError:
        pass
    raise ValueError("a webhook secret must be whsec_ and then base64")


def _utf8(text: str) -> bytes:
    # Some frameworks decode invalid bytes as surrogates. Those must fail the check, not raise.
    return text.encode(errors="surrogatepass")

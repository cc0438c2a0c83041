"""JSON in which every number keeps its digits."""

from collections.abc import Callable, Mapping, Sequence
from decimal import Decimal
from functools import cache
from typing import Any, TypeVar

import msgspec
from msgspec import Raw

from ._errors import InvalidRequestError

T = TypeVar("T")
Decode = Callable[[bytes | Raw], T]

# What a decoder raises for a body that it cannot read.
UNREADABLE = (msgspec.DecodeError, ValueError, ArithmeticError, RecursionError)


def _plain(value: object) -> object:
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, str):
        return str.__str__(value)
    if isinstance(value, Sequence):
        return list(value)
    raise TypeError(f"{type(value).__name__} is not a JSON type")


_encoder = msgspec.json.Encoder(decimal_format="number", enc_hook=_plain)


def encode(value: object) -> bytes:
    try:
        text = _encoder.encode(value)
        # Decimal("NaN") is written as it is, and would make the server refuse the whole batch.
        if b"NaN" in text or b"Infinity" in text:
            msgspec.json.decode(text, type=Raw)
    except (TypeError, ValueError, RecursionError, msgspec.MsgspecError) as error:
        message = f"the request cannot be written as JSON: {error}"
        raise InvalidRequestError(message, "invalid_request") from None
    return text


@cache
def _decoder(model: Any) -> Decode[Any]:
    return msgspec.json.Decoder(model, float_hook=Decimal).decode


def decoder(model: type[T]) -> Decode[T]:
    return _decoder(model)  # type: ignore[arg-type]

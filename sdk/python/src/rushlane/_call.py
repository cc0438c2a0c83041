"""One call to a route, from its creation to its reply."""

import asyncio
import concurrent.futures
from enum import Enum, auto
from typing import Generic, TypeVar
from urllib.parse import quote, urlencode

from msgspec import Raw

from ._errors import InvalidRequestError
from ._json import Decode, encode
from ._replies import Failure, Reply

T = TypeVar("T")

ATTEMPT_SECONDS = 5.0


class Kind(Enum):
    READ = auto()
    WRITE = auto()
    # A claim, a transfer or a take. These come last in a batch.
    PURCHASE = auto()


class Call(Generic[T]):
    """`book` chooses the instance. A call that is not `alone` is an element of /v1/batch.

    `wait` is how long the server may hold the request, and is added to both timeouts.
    """

    future: "asyncio.Future[Reply[T]] | concurrent.futures.Future[Reply[T]]"
    # The deadline, by time.monotonic().
    expires_at: float
    # The header of a call that goes alone. An element has its trace in its payload.
    traceparent: str | None = None
    attempts = 0
    # The attempts that may have taken effect, including one that is in flight.
    doubts = 0
    last_failure: Failure | None = None
    # The timer of a retry, or the request of a call that goes alone.
    waiting_on: "asyncio.TimerHandle | asyncio.Task[None] | None" = None

    def __init__(
        self,
        kind: Kind,
        book: str | None,
        method: str,
        path: str,
        decode: Decode[T],
        body: bytes | None = None,
        *,
        alone: bool = False,
        version: int | str | None = None,
        wait: float = 0.0,
        attempt_seconds: float = ATTEMPT_SECONDS,
    ) -> None:
        self.kind, self.book, self.method, self.path, self.decode = kind, book, method, path, decode
        self.alone, self.wait, self.attempt_seconds = alone, wait, attempt_seconds
        if alone:
            self.payload = body or b""
            return
        element: dict[str, object] = {"method": method, "path": path}
        if body is not None:
            element["body"] = Raw(body)
        if version is not None:
            element["if_match"] = "*" if version == "*" else f'"{version}"'
        self.payload = encode(element)

    def set_trace(self, traceparent: str) -> None:
        if self.alone:
            self.traceparent = traceparent
        else:
            self.payload = b'%b,"traceparent":"%b"}' % (self.payload[:-1], traceparent.encode())

    def begin_attempt(self, now: float) -> bool:
        """Counts an attempt, unless the call has been cancelled or is out of time."""
        if self.expires_at <= now or self.future.done():
            return False
        self.attempts += 1
        self.doubts += 1
        return True


def segment(name: str) -> str:
    """Percent-encodes a name or an id. An empty one would select another route."""
    if isinstance(name, str) and name:
        try:
            return quote(name, safe="")
        except UnicodeEncodeError:
            pass
    raise InvalidRequestError(f"a name or an id must be non-empty text, not {name!r}", "invalid_request")


def given(**fields: object) -> dict[str, object]:
    return {name: value for name, value in fields.items() if value is not None}


def with_query(path: str, **parameters: object) -> str:
    values = {name: str(it).lower() if isinstance(it, bool) else it for name, it in parameters.items()}
    query = urlencode(given(**values), quote_via=quote)
    return f"{path}?{query}" if query else path

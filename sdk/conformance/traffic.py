"""The requests that the proxy records, and the rules that every SDK's requests must follow."""

import hashlib
import re
import time
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import unquote

from values import loads, require

BATCH = "/v1/batch"
LISTS = re.compile("GET (accounts|claims|entries|events|items|accounts/.+/statement)")


@dataclass
class Call:
    """An element of a batch, or a request that was sent alone."""

    # Such as sales/NAME or stocks/NAME/ID.
    book: str
    # The method and the decoded path within the book, such as "PUT claims/order-1".
    summary: str
    body: Any
    # The element's field, or the header of a request that was sent alone.
    traceparent: Any

    @staticmethod
    def parse(method: str, path: str, body: Any, traceparent: Any) -> "Call":
        parts = [unquote(part) for part in path.partition("?")[0].split("/")[2:]]
        end = 3 if parts[:1] == ["stocks"] else 2
        return Call("/".join(parts[:end]), f"{method} {'/'.join(parts[end:])}".strip(), body, traceparent)

    @property
    def competes_for_stock(self) -> bool:
        return bool(re.fullmatch("PUT (claims|transfers|takes)/[^/]*", self.summary))


@dataclass
class Request:
    instance: int
    method: str
    path: str
    headers: dict[str, str]
    body: bytes
    arrived_at: float = field(default_factory=time.monotonic)
    calls: list[Call] = field(init=False)

    def __post_init__(self) -> None:
        alone = {"method": self.method, "path": self.path, "traceparent": self.headers.get("traceparent")}
        elements: list[Any] = loads(self.body)["requests"] if self.path == BATCH else [alone]
        self.calls = [
            Call.parse(it["method"], it["path"], it.get("body"), it.get("traceparent")) for it in elements
        ]


def rendezvous_order(urls: list[str], book: str) -> list[int]:
    """The indexes of the URLs, in the order in which a client must try them for this book."""
    digests = [hashlib.sha256(f"{url.rstrip('/')}\n{book}".encode()).digest() for url in urls]
    return sorted(range(len(urls)), key=digests.__getitem__, reverse=True)


def check_request(request: Request) -> None:
    summaries = [call.summary for call in request.calls]
    if request.path != BATCH:
        require(bool(LISTS.fullmatch(summaries[0])), f"{summaries} did not go through {BATCH}")
    else:
        require("traceparent" not in request.headers, "a batch had a trace, which its elements would inherit")
    require(1 <= len(summaries) <= 1000, f"a request had {len(summaries)} calls")
    kinds = [call.competes_for_stock for call in request.calls]
    require(kinds == sorted(kinds), f"a request had a claim before another kind of call: {summaries}")

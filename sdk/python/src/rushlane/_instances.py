"""Which instance a call goes to."""

import math
import time
from functools import lru_cache
from hashlib import sha256

_AVOID_SECONDS = 1.0


class Instances:
    def __init__(self, urls: tuple[str, ...]) -> None:
        self._urls = urls
        self._failed_at = dict.fromkeys(urls, -math.inf)

    def choose(self, book: str | None) -> str:
        if len(self._urls) == 1:
            return self._urls[0]
        order = self._urls if book is None else rendezvous_order(self._urls, book)
        avoided_since = time.monotonic() - _AVOID_SECONDS
        for url in order:
            if self._failed_at[url] <= avoided_since:
                return url
        return min(order, key=self._failed_at.__getitem__)

    def avoid(self, url: str) -> bool:
        """Avoids this instance for a while, and returns whether another one is not avoided."""
        now = self._failed_at[url] = time.monotonic()
        return min(self._failed_at.values()) <= now - _AVOID_SECONDS


@lru_cache(maxsize=4096)
def rendezvous_order(urls: tuple[str, ...], book: str) -> tuple[str, ...]:
    """Every SDK computes this order, so that all clients send a book to the same instance."""
    return tuple(sorted(urls, key=lambda url: sha256(f"{url}\n{book}".encode()).digest(), reverse=True))

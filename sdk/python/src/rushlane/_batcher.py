"""One instance's queues: when calls are sent, and which of them share a request."""

import asyncio
import contextvars
import time
from collections import deque
from collections.abc import Awaitable, Callable, Coroutine, Iterable
from typing import Any

from ._call import Call, Kind

MAX_CALLS = 1_000
MAX_BYTES = 1_000_000
SLOW_SECONDS = 0.25
_SHARED_SLOTS = 2
_MAX_OPEN = 64
# Slow books leave the rest of the open requests to the shared queue.
_MAX_OPEN_FOR_SLOW = 48
_MAX_SLOW_BOOKS = 32
# A stalled request with more books than this says too little about which of them is slow.
_MAX_SUSPECTS = 16

# Sends one request. It returns the books that the server reported as slow, or None if it failed.
Send = Callable[[list[Call[Any]]], Awaitable[set[str | None] | None]]
Spawn = Callable[[Coroutine[Any, Any, None]], object]


class Queue:
    def __init__(self, slots: int, book: str | None = None) -> None:
        self.book, self.free_slots, self.open_requests = book, slots, 0
        self._others: deque[Call[Any]] = deque()
        self._purchases: deque[Call[Any]] = deque()

    def __len__(self) -> int:
        return len(self._others) + len(self._purchases)

    def add(self, call: Call[Any]) -> None:
        (self._purchases if call.kind is Kind.PURCHASE else self._others).append(call)

    def drain(self) -> list[Call[Any]]:
        calls = [*self._others, *self._purchases]
        self._others.clear()
        self._purchases.clear()
        return calls

    def next_request(self) -> list[Call[Any]]:
        """Purchases come last, but get up to half of a full request, so that reads cannot starve them."""
        calls: list[Call[Any]] = []
        size, now = 0, time.monotonic()
        reserved = min(len(self._purchases), MAX_CALLS // 2)
        for waiting, limit in (self._others, MAX_CALLS - reserved), (self._purchases, MAX_CALLS):
            while waiting and len(calls) < limit:
                length = len(waiting[0].payload)
                if calls and size + length > MAX_BYTES:
                    break
                call = waiting.popleft()
                if call.begin_attempt(now):
                    calls.append(call)
                    size += length
        return calls


class Batcher:
    def __init__(self, loop: asyncio.AbstractEventLoop, send: Send, spawn: Spawn) -> None:
        self._loop, self._send, self._spawn = loop, send, spawn
        self._shared = Queue(_SHARED_SLOTS)
        self._slow: dict[str | None, Queue] = {}
        self._open_requests = 0
        self._will_flush = False

    def add(self, call: Call[Any]) -> None:
        self._slow.get(call.book, self._shared).add(call)
        self._flush_soon()

    def is_slow(self, book: str | None) -> bool:
        return book in self._slow

    def drain(self) -> list[Call[Any]]:
        return [call for queue in (self._shared, *self._slow.values()) for call in queue.drain()]

    def _flush_soon(self) -> None:
        # The calls of one turn of the event loop share a request.
        if not self._will_flush:
            self._will_flush = True
            # In this caller's context, a tracing agent would put its trace in the batch's header, which is
            # every element's default.
            self._loop.call_soon(self._flush, context=contextvars.Context())

    def _flush(self) -> None:
        self._will_flush = False
        self._start_requests(self._shared, _MAX_OPEN)
        for queue in sorted(self._slow.values(), key=lambda queue: queue.open_requests):
            self._start_requests(queue, _MAX_OPEN_FOR_SLOW)

    def _start_requests(self, queue: Queue, max_open: int) -> None:
        while queue.free_slots and self._open_requests < max_open and (calls := queue.next_request()):
            queue.free_slots -= 1
            queue.open_requests += 1
            self._open_requests += 1
            self._spawn(self._request(queue, calls))

    async def _request(self, queue: Queue, calls: list[Call[Any]]) -> None:
        is_stalled = False

        def stall() -> None:
            nonlocal is_stalled
            is_stalled = True
            queue.free_slots += 1
            if len(books := {call.book for call in calls}) <= _MAX_SUSPECTS:
                self._mark_slow(books)
            self._flush_soon()

        timer = self._loop.call_later(SLOW_SECONDS, stall)
        try:
            slow_books = await self._send(calls)
        finally:
            timer.cancel()
            queue.free_slots += 0 if is_stalled else 1
            queue.open_requests -= 1
            self._open_requests -= 1
            self._flush_soon()
        if slow_books:
            self._mark_slow(slow_books)
        elif slow_books is not None and not is_stalled and self._slow.get(queue.book) is queue:
            del self._slow[queue.book]
            self._requeue(queue)

    def _mark_slow(self, books: Iterable[str | None]) -> None:
        new = [book for book in books if book not in self._slow]
        if len(self._slow) + len(new) > _MAX_SLOW_BOOKS:
            # A book that nobody uses any more would otherwise keep its place for ever.
            self._slow = {book: queue for book, queue in self._slow.items() if queue or queue.open_requests}
        if new := new[: _MAX_SLOW_BOOKS - len(self._slow)]:
            self._slow.update({book: Queue(1, book) for book in new})
            self._requeue(self._shared)

    def _requeue(self, queue: Queue) -> None:
        for call in queue.drain():
            self.add(call)

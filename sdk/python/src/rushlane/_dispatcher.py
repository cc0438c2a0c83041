"""Takes each call to its reply: admission, deadlines, retries and falling back to another instance.

Everything here runs on one event loop. A call that succeeds at once needs no task or timer of its own.
"""

import asyncio
import math
import random
import time
from collections.abc import Coroutine
from dataclasses import replace
from functools import partial
from typing import Any

from ._batcher import SLOW_SECONDS, Batcher
from ._call import ATTEMPT_SECONDS, Call
from ._http import Http, Response
from ._instances import Instances
from ._json import Decode, decoder
from ._replies import (
    RETRIED_STATUSES,
    Elements,
    Failure,
    Reply,
    Success,
    closed,
    read_reply,
    unexpected_response,
)
from ._settings import Settings

_FIRST_PAUSE_SECONDS = 0.05
_MAX_PAUSE_SECONDS = 1.0
# Looking for expired calls reads every pending call, so it is done at most this often.
_SWEEP_SECONDS = 0.01
_decode_elements = decoder(Elements)


class Dispatcher:
    def __init__(self, settings: Settings, loop: asyncio.AbstractEventLoop) -> None:
        self.loop = loop
        self._max_pending = settings.max_pending
        self._http = Http(settings)
        self._instances = Instances(settings.urls)
        self._batchers = {
            url: Batcher(loop, partial(self._send_batch, url), self._spawn) for url in settings.urls
        }
        self._pending: set[Call[Any]] = set()
        self._pending_by_book: dict[str | None, int] = {}
        self._tasks: set[asyncio.Task[None]] = set()
        self._sweep_timer: asyncio.TimerHandle | None = None
        self._sweep_at = math.inf
        self._is_closed = False
        self._drained = asyncio.Event()

    def submit(self, call: Call[Any]) -> None:
        """Starts the call. Its future gets a reply by its deadline."""
        of_book = self._pending_by_book.get(call.book, 0)
        if self._is_closed:
            call.future.set_result(closed())
        elif len(self._pending) >= self._max_pending or (
            of_book * 2 >= self._max_pending and any(it.is_slow(call.book) for it in self._batchers.values())
        ):
            call.future.set_result(Failure("queue_full", "too many calls are pending; this one was not sent"))
        else:
            self._pending.add(call)
            self._pending_by_book[call.book] = of_book + 1
            if call.expires_at < self._sweep_at:
                self._sweep_by(call.expires_at)
            self._route(call)

    def cancel(self, call: Call[Any]) -> None:
        self._finish(call, Failure("cancelled", "the call was cancelled", in_doubt=True))

    async def close(self) -> None:
        self._is_closed = True
        # A long poll would delay this for no purpose.
        for call in [call for call in self._pending if call.wait]:
            self._finish(call, closed())
        try:
            if self._pending:
                await self._drained.wait()
        finally:
            for call in list(self._pending):
                self._finish(call, replace(closed(), in_doubt=call.doubts > 0))
            if self._sweep_timer:
                self._sweep_timer.cancel()
            for task in self._tasks:
                task.cancel()
            await asyncio.gather(*self._tasks, return_exceptions=True)
            await self._http.close()

    def _route(self, call: Call[Any]) -> None:
        url = self._instances.choose(call.book)
        if call.alone:
            call.waiting_on = self._spawn(self._send_alone(url, call))
        else:
            self._batchers[url].add(call)

    def _spawn(self, work: Coroutine[Any, Any, None]) -> asyncio.Task[None]:
        task = self.loop.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        return task

    async def _send_alone(self, url: str, call: Call[Any]) -> None:
        if not call.begin_attempt(time.monotonic()):
            return
        seconds = call.wait + call.attempt_seconds
        response = await self._http.request(
            url, call.method, call.path, call.payload, seconds, call.traceparent
        )
        call.waiting_on = None
        reply = _read(response, call.decode, call.doubts > 1)
        if isinstance(reply, Success):
            self._finish(call, reply)
        else:
            self._request_failed(url, [call], response, reply)

    async def _send_batch(self, url: str, calls: list[Call[Any]]) -> set[str | None] | None:
        body = b'{"requests":[%b]}' % b",".join([call.payload for call in calls])
        response = await self._http.request(url, "POST", "/v1/batch", body, ATTEMPT_SECONDS)
        batch = _read(response, _decode_elements, False)
        if isinstance(batch, Success) and len(batch.value.results) != len(calls):
            batch = unexpected_response(batch.status, False)
        if isinstance(batch, Failure):
            self._request_failed(url, calls, response, batch)
            return None
        slow_books = set()
        for call, element in zip(calls, batch.value.results):
            if element.took_ms >= SLOW_SECONDS * 1000:
                slow_books.add(call.book)
            reply = read_reply(element.status, element.body, call.decode, call.doubts > 1)
            if isinstance(reply, Success):
                self._finish(call, reply)
            elif element.status in (429, 503):
                # An element has no Retry-After header.
                self._attempt_failed(call, reply, random.uniform(0.5, 1.0))
            else:
                self._attempt_failed(call, reply, random.random() * _max_pause(call))
        return slow_books

    def _request_failed(
        self, url: str, calls: list[Call[Any]], response: Response | Failure, failure: Failure
    ) -> None:
        can_fall_back = False
        if isinstance(response, Failure) or response.status == 502:
            can_fall_back = self._instances.avoid(url)
            for queued in self._batchers[url].drain():
                self._route(queued)
        retry_after = response.retry_after if isinstance(response, Response) else 0.0
        # The calls share one random number, so that they also share their next request.
        jitter = random.random()
        for call in calls:
            pause = 0.0 if can_fall_back else max(retry_after, jitter * _max_pause(call))
            self._attempt_failed(call, failure, pause)

    def _attempt_failed(self, call: Call[Any], failure: Failure, pause: float) -> None:
        """Retries the call after `pause` seconds, if the failure and the deadline allow it."""
        if not failure.in_doubt:
            call.doubts -= 1
        is_retried = failure.problem is None or failure.problem.status in RETRIED_STATUSES
        if is_retried and call in self._pending and time.monotonic() + pause < call.expires_at:
            call.last_failure = failure
            call.waiting_on = self.loop.call_later(pause, self._route, call)
        else:
            self._finish(call, Failure(failure.code, failure.detail, failure.problem, call.doubts > 0))

    def _finish(self, call: Call[Any], reply: Reply[Any]) -> None:
        if call not in self._pending:
            return
        self._pending.remove(call)
        if of_book := self._pending_by_book.pop(call.book) - 1:
            self._pending_by_book[call.book] = of_book
        if call.waiting_on:
            call.waiting_on.cancel()
        if not call.future.done():
            call.future.set_result(reply)
        if self._is_closed and not self._pending:
            self._drained.set()

    def _sweep_by(self, when: float) -> None:
        if self._sweep_timer:
            self._sweep_timer.cancel()
        self._sweep_at = when
        self._sweep_timer = self.loop.call_later(when - time.monotonic(), self._sweep)

    def _sweep(self) -> None:
        now, self._sweep_at = time.monotonic(), math.inf
        for call in [call for call in self._pending if call.expires_at <= now]:
            failure = call.last_failure or Failure("deadline_exceeded", "the call ran out of time")
            self._finish(call, replace(failure, in_doubt=call.doubts > 0))
        if self._pending:
            self._sweep_by(max(now + _SWEEP_SECONDS, min(call.expires_at for call in self._pending)))


def _read(response: Response | Failure, decode: Decode[Any], in_doubt: bool) -> Reply[Any]:
    if isinstance(response, Failure):
        return response
    return read_reply(response.status, response.body, decode, in_doubt)


def _max_pause(call: Call[Any]) -> float:
    return min(_MAX_PAUSE_SECONDS, _FIRST_PAUSE_SECONDS * 2.0 ** min(call.attempts - 1, 8))

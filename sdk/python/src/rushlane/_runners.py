"""The only difference between the two clients: which event loop runs the dispatcher."""

import asyncio
import concurrent.futures
import math
import os
import selectors
import threading
import time
import weakref
from typing import Any, TypeVar

from ._call import Call
from ._dispatcher import Dispatcher
from ._errors import InvalidRequestError
from ._replies import Reply, closed
from ._settings import Settings
from ._trace import current_trace

T = TypeVar("T")


class _BaseRunner:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._is_closed = False

    def expiry(self, deadline: float | None) -> float:
        """Turns a deadline in seconds from now, or the client's default, into a time."""
        if deadline is None:
            deadline = self._settings.deadline
        elif math.isnan(deadline):
            raise InvalidRequestError("deadline must be a number of seconds", "invalid_request")
        return time.monotonic() + deadline

    def _add_trace(self, call: Call[Any]) -> None:
        """This must run in the caller's thread or task, which is where the trace is known."""
        source = self._settings.trace_source
        if source is not None and (traceparent := current_trace(source)):
            call.set_trace(traceparent)


class AsyncRunner(_BaseRunner):
    """Runs the dispatcher on the event loop of the first call."""

    _dispatcher: Dispatcher | None = None

    async def send(self, call: Call[T], expires_at: float) -> Reply[T]:
        if self._is_closed:
            return closed()
        self._add_trace(call)
        dispatcher = self._dispatcher_of_this_loop()
        future: asyncio.Future[Reply[T]] = dispatcher.loop.create_future()
        call.future, call.expires_at = future, expires_at + call.wait
        dispatcher.submit(call)
        try:
            return await future
        except asyncio.CancelledError:
            dispatcher.cancel(call)
            raise

    async def close(self) -> None:
        self._is_closed = True
        if self._dispatcher:
            await self._dispatcher_of_this_loop().close()

    def _dispatcher_of_this_loop(self) -> Dispatcher:
        loop = asyncio.get_running_loop()
        if self._dispatcher is None:
            self._dispatcher = Dispatcher(self._settings, loop)
        elif self._dispatcher.loop is not loop:
            raise RuntimeError("an AsyncClient belongs to the event loop of its first call")
        return self._dispatcher


class Runner(_BaseRunner):
    """Runs the dispatcher on a thread of its own, which each process starts at its first call."""

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        # After a fork, the parent's entry is left alone: its sockets and its lock are not the child's.
        self._threads: dict[int, _LoopThread] = {}
        weakref.finalize(self, _stop_own_thread, self._threads).atexit = False

    def send(self, call: Call[T], expires_at: float) -> Reply[T]:
        if self._is_closed:
            return closed()
        self._add_trace(call)
        future: concurrent.futures.Future[Reply[T]] = concurrent.futures.Future()
        call.future, call.expires_at = future, expires_at + call.wait
        thread = self._own_thread()
        try:
            thread.submit(call)
            return future.result()
        except BaseException:
            # KeyboardInterrupt, or an exception from a signal handler.
            thread.cancel(call)
            raise

    def close(self) -> None:
        self._is_closed = True
        if thread := self._own_thread().stop():
            thread.join()

    def _own_thread(self) -> "_LoopThread":
        pid = os.getpid()
        return self._threads.get(pid) or self._threads.setdefault(pid, _LoopThread(self._settings))


class _LoopThread:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        # This orders every submission before the stop. It is reentrant for signal handlers that close.
        self._lock = threading.RLock()
        self._is_stopped = False
        self._stopping = asyncio.Event()
        self._dispatcher: Dispatcher | None = None
        self._thread: threading.Thread | None = None

    def submit(self, call: Call[Any]) -> None:
        with self._lock:
            if self._is_stopped:
                call.future.set_result(closed())
            else:
                dispatcher = self._dispatcher or self._start()
                dispatcher.loop.call_soon_threadsafe(dispatcher.submit, call)

    def cancel(self, call: Call[Any]) -> None:
        with self._lock:
            if self._dispatcher and not self._is_stopped:
                self._dispatcher.loop.call_soon_threadsafe(self._dispatcher.cancel, call)

    def stop(self) -> threading.Thread | None:
        """Lets the thread end once its calls have their replies."""
        with self._lock:
            if self._dispatcher and not self._is_stopped:
                self._dispatcher.loop.call_soon_threadsafe(self._stopping.set)
            self._is_stopped = True
            return self._thread

    def _start(self) -> Dispatcher:
        dispatcher = Dispatcher(self._settings, _new_loop())
        thread = threading.Thread(target=self._run, args=[dispatcher], name="rushlane", daemon=True)
        thread.start()
        self._dispatcher, self._thread = dispatcher, thread
        return dispatcher

    def _run(self, dispatcher: Dispatcher) -> None:
        with asyncio.Runner(loop_factory=lambda: dispatcher.loop) as runner:
            runner.run(self._stopping.wait())
            runner.run(dispatcher.close())


def _stop_own_thread(threads: dict[int, _LoopThread]) -> None:
    if thread := threads.get(os.getpid()):
        thread.stop()


def _new_loop() -> asyncio.AbstractEventLoop:
    # A forked child shares its parent's epoll set, and could remove the parent's sockets from it.
    if hasattr(selectors, "PollSelector"):
        return asyncio.SelectorEventLoop(selectors.PollSelector())
    return asyncio.new_event_loop()

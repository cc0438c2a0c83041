# Generated from _async/resource.py by tools/generate_sync.py. Do not edit.
"""What every resource does with a call: send it, and return its value or raise its error."""

from typing import TypeVar

from .._call import Call, Kind
from .._json import decoder, encode
from .._replies import Failure
from .._runners import Runner

T = TypeVar("T")


class Resource:
    def __init__(self, runner: Runner, path: str, book: str | None = None) -> None:
        self._runner, self._path, self._book = runner, path, book

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self._path or '/'}>"

    def _value(self, call: Call[T], deadline: float | None) -> T:
        reply = self._runner.send(call, self._runner.expiry(deadline))
        if isinstance(reply, Failure):
            raise reply.error(is_write=call.kind is not Kind.READ)
        return reply.value

    def _get(self, path: str, model: type[T], deadline: float | None, *, alone: bool = False) -> T:
        call = Call(Kind.READ, self._book, "GET", self._path + path, decoder(model), alone=alone)
        return self._value(call, deadline)

    def _write(
        self,
        method: str,
        path: str,
        body: object,
        model: type[T],
        deadline: float | None,
        version: int | str | None = None,
    ) -> T:
        text = None if body is None else encode(body)
        call = Call(Kind.WRITE, self._book, method, self._path + path, decoder(model), text, version=version)
        return self._value(call, deadline)

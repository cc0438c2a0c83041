# Generated from _async/book.py by tools/generate_sync.py. Do not edit.
"""The routes that sales and ledgers have in common."""

from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime
from typing import Any, Generic, TypeVar

from .._call import Call, Kind, segment, with_query
from .._errors import NotFoundError, RushlaneError, UnavailableError
from .._json import decoder, encode
from .._replies import Elements, Failure, Success, read_reply, unexpected_response
from .._runners import Runner
from ..models import Activity, Audit, Claim, Deletion, Erasure, Event, Page, Transfer
from .pager import Pager
from .purchase import Purchase
from .resource import Resource

T = TypeVar("T", bound=Claim | Transfer)
R = TypeVar("R")


class BookClient(Resource, Generic[T, R]):
    """`T` is what the book records: claims or transfers. `R` is the result of making one."""

    def __init__(self, runner: Runner, family: str, name: str, records: str, model: type[T]) -> None:
        super().__init__(runner, f"/v1/{family}/{segment(name)}", f"{family}/{name}")
        self.name = name
        self._records, self._model = records, model

    def confirm(self, id: str, *, reacquire: bool = False, deadline: float | None = None) -> T:
        """Confirms a hold. With `reacquire`, an expired one takes its units or its money again."""
        body = {"reacquire": True} if reacquire else None
        return self._write("POST", f"{self._record(id)}/confirm", body, self._model, deadline)

    def release(self, id: str, *, deadline: float | None = None) -> T:
        """Releases a hold. Nothing can win under this id afterwards, even if it was never used."""
        return self._write("POST", f"{self._record(id)}/release", None, self._model, deadline)

    def extend(self, id: str, *, expires_at: datetime, deadline: float | None = None) -> T:
        """Makes a hold last until `expires_at`. It never shortens one."""
        body = {"expires_at": expires_at}
        return self._write("POST", f"{self._record(id)}/extend", body, self._model, deadline)

    def events(
        self, *, after: str | None = None, limit: int | None = None, deadline: float | None = None
    ) -> Pager[Event]:
        """Lists the events after the one with the id `after`, until it has caught up."""
        path = f"{self._path}/events"
        return Pager(self._runner, self._book, path, Page[Event], after, deadline, limit=limit)

    def latest_events(self, *, limit: int | None = None, deadline: float | None = None) -> Page[Event]:
        """Returns the newest events, oldest first. Follow from the page's `next` to get only new ones."""
        path = with_query("/events", latest=True, limit=limit)
        return self._get(path, Page[Event], deadline, alone=True)

    def follow_events(
        self, *, after: str | None = None, limit: int | None = None, wait: float = 25
    ) -> Iterator[Event]:
        """Yields the events after the one with the id `after`, until the client is closed.

        Each long poll lasts up to `wait` seconds. An outage beyond the client's deadline raises
        `UnavailableError`; start again from the last id that you handled.

        Without `after`, it starts at the oldest event that is kept. If events after the cursor have been
        compacted away, it raises `NotFoundError` with `events_gone`, and a cursor in `problem.next`.
        """
        if not 0 < wait <= 60:
            raise ValueError("wait must be more than 0 and at most 60 seconds")
        while True:
            path = with_query(f"{self._path}/events", after=after, limit=limit, wait=wait)
            call = Call(Kind.READ, self._book, "GET", path, decoder(Page[Event]), alone=True, wait=wait)
            try:
                page = self._value(call, None)
            except UnavailableError as error:
                if error.code == "client_closed":
                    return
                raise
            yield from page.data
            after = page.next or after

    def activity(self, *, deadline: float | None = None) -> Activity:
        """Returns the response counts and the latency of the instance that serves this book."""
        return self._get("/activity", Activity, deadline, alone=True)

    def verify(self, *, deadline: float = 3600) -> Audit:
        """Recomputes the book from its journal. That takes long for a large book."""
        path, decode = f"{self._path}/verify", decoder(Audit)
        call = Call(Kind.READ, self._book, "POST", path, decode, alone=True, attempt_seconds=deadline)
        return self._value(call, deadline)

    def delete(self, *, deadline: float | None = None) -> Deletion:
        """Deletes a finished book for good, and succeeds if it is already deleted.

        Any other book raises `ConflictError` with `wrong_state`.
        """
        call = Call(Kind.WRITE, self._book, "DELETE", self._path, decoder(Deletion), alone=True)
        try:
            return self._value(call, deadline)
        except NotFoundError as error:
            # A retry gets `deleted` if the reply to an earlier attempt was lost.
            if error.code == "deleted":
                return Deletion(self.name)
            raise

    def get_erasure(self, id: str, *, deadline: float | None = None) -> Erasure:
        return self._get(f"/erasures/{segment(id)}", Erasure, deadline, alone=True)

    def _erase(self, id: str, request: object, deadline: float | None) -> Erasure:
        path, body = f"{self._path}/erasures/{segment(id)}", encode(request)
        call = Call(Kind.WRITE, self._book, "PUT", path, decoder(Erasure), body, alone=True)
        return self._value(call, deadline)

    def _record(self, id: str) -> str:
        return f"/{self._records}/{segment(id)}"

    def _purchase(self, id: str, request: object) -> Purchase[T, R]:
        return Purchase(self._runner, self._book, self._path + self._record(id), request, self._model)

    def _batch(
        self, requests: Sequence[Mapping[str, Any]], deadline: float | None
    ) -> list[R | RushlaneError]:
        purchases = [
            self._purchase(request["id"], {name: value for name, value in request.items() if name != "id"})
            for request in requests
        ]
        path, body = f"{self._path}/batch", encode({self._records: requests})
        call = Call(Kind.WRITE, self._book, "POST", path, decoder(Elements), body, alone=True)
        batch = self._runner.send(call, self._runner.expiry(deadline))
        if isinstance(batch, Success) and len(batch.value.results) != len(purchases):
            batch = unexpected_response(batch.status, batch.in_doubt)
        if isinstance(batch, Failure):
            if not batch.in_doubt:
                raise batch.error(is_write=True)
            return [purchase.result(batch) for purchase in purchases]
        results: list[R | RushlaneError] = []
        for purchase, element in zip(purchases, batch.value.results):
            reply = read_reply(element.status, element.body, decoder(self._model), batch.in_doubt)
            try:
                results.append(purchase.result(reply))
            except RushlaneError as error:
                results.append(error)
        return results

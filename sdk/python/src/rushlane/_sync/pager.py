# Generated from _async/pager.py by tools/generate_sync.py. Do not edit.
"""Reading a list that the server returns in pages."""

from collections.abc import Iterator
from typing import Generic, TypeVar

from .._call import Call, Kind, with_query
from .._json import decoder
from .._replies import Failure
from .._runners import Runner
from ..models import Page

T = TypeVar("T")


class Pager(Generic[T]):
    """Iterate over it for the items, or over `pages()`. It fetches each page when you reach it."""

    def __init__(
        self,
        runner: Runner,
        book: str | None,
        path: str,
        model: type[Page[T]],
        after: str | None,
        deadline: float | None,
        **query: object,
    ) -> None:
        self._runner, self._book, self._path, self._decode = runner, book, path, decoder(model)
        self._after, self._deadline, self._query = after, deadline, query

    def __iter__(self) -> Iterator[T]:
        for page in self.pages():
            yield from page.data

    def pages(self) -> Iterator[Page[T]]:
        """Yields the pages that are not empty. A page's `next` is the cursor to continue behind it."""
        after = self._after
        while True:
            path = with_query(self._path, after=after, **self._query)
            call = Call(Kind.READ, self._book, "GET", path, self._decode, alone=True)
            reply = self._runner.send(call, self._runner.expiry(self._deadline))
            if isinstance(reply, Failure):
                raise reply.error(is_write=False)
            page = reply.value
            if page.data:
                yield page
            # A list of events has no end, but its cursor stops moving.
            if page.next is None or page.next == after:
                return
            after = page.next

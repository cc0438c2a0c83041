"""The client, and the routes that belong to no book."""

import ssl
from collections.abc import Callable, Sequence
from typing import Self

from .. import params
from .._call import Call, Kind
from .._runners import AsyncRunner
from .._settings import Settings
from ..models import Health, Key, Ledger, Page, Sale
from .collections import AsyncStockClient, AsyncStreamClient
from .ledger import AsyncLedgerClient
from .pager import AsyncPager
from .resource import AsyncResource
from .sale import AsyncSaleClient


class AsyncClient(AsyncResource):
    """A client for one deployment. Share it, because only calls on the same client share requests.

    Args:
        urls: The base URL of each instance.
        key: The API key, if the server has keys.
        deadline: The seconds that a call may take, with its retries. Each call can override it.
        max_pending: How many calls may be unanswered. A further one raises `UnavailableError`.
        ssl_context: The TLS settings, for example to trust a private certificate authority.
        traceparent: Returns the current W3C `traceparent`, or None. It runs in the caller's thread or task
            as each call is made. If it raises or the value is malformed, the call has no trace.
    """

    def __init__(
        self,
        urls: str | Sequence[str],
        *,
        key: str | None = None,
        deadline: float = 10,
        max_pending: int = 10_000,
        ssl_context: ssl.SSLContext | None = None,
        traceparent: Callable[[], str | None] | None = None,
    ) -> None:
        settings = Settings(urls, key, deadline, max_pending, ssl_context, traceparent)
        super().__init__(AsyncRunner(settings), "")

    def sale(self, name: str) -> AsyncSaleClient:
        return AsyncSaleClient(self._runner, name)

    def ledger(self, name: str) -> AsyncLedgerClient:
        return AsyncLedgerClient(self._runner, name)

    def stock(self, name: str) -> AsyncStockClient:
        return AsyncStockClient(self._runner, name)

    def stream(self, name: str) -> AsyncStreamClient:
        return AsyncStreamClient(self._runner, name)

    def sales(
        self,
        *,
        state: params.SaleState | None = None,
        prefix: str | None = None,
        after: str | None = None,
        limit: int | None = None,
        deadline: float | None = None,
    ) -> AsyncPager[Sale]:
        """Lists the sales in `state` whose name starts with `prefix`, or all. `limit` is the size of a page."""
        return AsyncPager(
            self._runner,
            None,
            "/v1/sales",
            Page[Sale],
            after,
            deadline,
            limit=limit,
            state=state,
            prefix=prefix,
        )

    def ledgers(
        self,
        *,
        prefix: str | None = None,
        after: str | None = None,
        limit: int | None = None,
        deadline: float | None = None,
    ) -> AsyncPager[Ledger]:
        """Lists the ledgers whose name starts with `prefix`, or all. `limit` is the size of a page."""
        return AsyncPager(
            self._runner, None, "/v1/ledgers", Page[Ledger], after, deadline, limit=limit, prefix=prefix
        )

    async def key(self, *, deadline: float | None = None) -> Key:
        """Returns the name, the scopes and the books of this client's API key."""
        return await self._get("/v1/key", Key, deadline, alone=True)

    async def health(self, *, deadline: float | None = None) -> Health:
        """Checks that an instance is running, without contacting its store."""
        return await self._get("/healthz", Health, deadline, alone=True)

    async def ready(self, *, deadline: float | None = None) -> Health:
        """Checks that an instance can reach its store, and raises `UnavailableError` if not."""
        return await self._get("/readyz", Health, deadline, alone=True)

    async def metrics(self, *, deadline: float | None = None) -> str:
        """Returns one instance's metrics, in the OpenMetrics text format."""
        call = Call(Kind.READ, None, "GET", "/metrics", lambda body: str(body, "utf-8"), alone=True)
        return await self._value(call, deadline)

    async def close(self) -> None:
        """Waits for the pending calls, ends `follow_events`, and closes the connections."""
        await self._runner.close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

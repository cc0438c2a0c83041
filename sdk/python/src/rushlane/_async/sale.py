"""The routes of one sale."""

from collections.abc import Sequence
from typing import Literal, Unpack

from .. import params
from .._call import segment, with_query
from .._errors import RushlaneError
from .._results import AsyncResult
from .._runners import AsyncRunner
from ..models import Adjustment, Claim, CodesAdded, Item, ItemsAdded, Page, Refund, Sale
from .book import AsyncBookClient
from .pager import AsyncPager


class AsyncSaleClient(AsyncBookClient[Claim]):
    """One sale. Get it from the client's `sale(name)`."""

    def __init__(self, runner: AsyncRunner, name: str) -> None:
        super().__init__(runner, "sales", name, "claims", Claim)

    async def create(self, *, deadline: float | None = None, **request: Unpack[params.NewSale]) -> Sale:
        """Creates the sale. The same request again changes nothing."""
        return await self._write("PUT", "", request, Sale, deadline)

    async def get(self, *, max_age: int | None = None, deadline: float | None = None) -> Sale:
        """Returns the settings. With `max_age`, they may be that many seconds old."""
        return await self._get(with_query("", max_age=max_age), Sale, deadline)

    async def edit(
        self, *, version: int | Literal["*"], deadline: float | None = None, **edit: Unpack[params.SaleEdit]
    ) -> Sale:
        """Changes the settings if the sale is at `version`. "*" accepts any version."""
        return await self._write("PATCH", "", edit, Sale, deadline, version)

    async def add_items(
        self, items: Sequence[params.NewItem], *, deadline: float | None = None
    ) -> ItemsAdded:
        """Adds up to 1,000 items. Those that exist are left unchanged."""
        return await self._write("POST", "/items", {"items": items}, ItemsAdded, deadline)

    async def get_item(self, sku: str, *, max_age: int | None = None, deadline: float | None = None) -> Item:
        """Returns an item. With `max_age`, its stock may be that many seconds old."""
        return await self._get(with_query(f"/items/{segment(sku)}", max_age=max_age), Item, deadline)

    def items(
        self,
        *,
        max_age: int | None = None,
        after: str | None = None,
        limit: int | None = None,
        deadline: float | None = None,
    ) -> AsyncPager[Item]:
        """Lists the items. `limit` is the size of a page."""
        path = f"{self._path}/items"
        return AsyncPager(
            self._runner, self._book, path, Page[Item], after, deadline, limit=limit, max_age=max_age
        )

    async def edit_item(
        self,
        sku: str,
        *,
        version: int | Literal["*"] | None = None,
        deadline: float | None = None,
        **edit: Unpack[params.ItemEdit],
    ) -> Item:
        """Changes an item. Setting its `total` needs its `version`."""
        return await self._write("PATCH", f"/items/{segment(sku)}", edit, Item, deadline, version)

    async def adjust(
        self, id: str, items: Sequence[params.Delta], *, deadline: float | None = None
    ) -> Adjustment:
        """Restocks items or withdraws available units, once for each `id`."""
        return await self._write("PUT", f"/adjustments/{segment(id)}", {"items": items}, Adjustment, deadline)

    async def add_codes(
        self, sku: str, id: str, *, deadline: float | None = None, **request: Unpack[params.CodeRequest]
    ) -> CodesAdded:
        """Adds your `codes` to an item, or `generate`s that many, once for each `id`."""
        path = f"/items/{segment(sku)}/codes/{segment(id)}"
        return await self._write("PUT", path, request, CodesAdded, deadline)

    async def claim(
        self, id: str, *, deadline: float | None = None, **request: Unpack[params.NewClaim]
    ) -> AsyncResult[Claim]:
        """Claims all of `items` for `user`, or none. Use a new `id` for each attempt to buy."""
        return await self._purchase(id, request).send(deadline)

    async def settle_claim(
        self, id: str, *, deadline: float | None = None, **request: Unpack[params.NewClaim]
    ) -> AsyncResult[Claim]:
        """Does what `Unknown.settle` does, from a stored id and request. Use it after a restart."""
        return await self._purchase(id, request).settle(deadline)

    async def claim_batch(
        self, claims: Sequence[params.BatchedClaim], *, deadline: float | None = None
    ) -> list[AsyncResult[Claim] | RushlaneError]:
        """Makes up to 1,000 claims, which are decided in order.

        A claim that fails on its own is not retried, and has its error in the list.
        """
        return await self._batch(claims, deadline)

    async def get_claim(self, id: str, *, deadline: float | None = None) -> Claim:
        return await self._get(self._record(id), Claim, deadline)

    def claims(
        self,
        *,
        user: str | None = None,
        state: params.ClaimState | None = None,
        after: str | None = None,
        limit: int | None = None,
        deadline: float | None = None,
    ) -> AsyncPager[Claim]:
        """Lists one user's claims, oldest first, or else all claims in order of id."""
        path = f"{self._path}/claims"
        return AsyncPager(
            self._runner, self._book, path, Page[Claim], after, deadline, limit=limit, user=user, state=state
        )

    async def refund(
        self, id: str, refund_id: str, *, deadline: float | None = None, **request: Unpack[params.NewRefund]
    ) -> Refund:
        """Refunds `items` of the claim `id`, or else all that is left of it."""
        path = f"{self._record(id)}/refunds/{segment(refund_id)}"
        return await self._write("PUT", path, request, Refund, deadline)

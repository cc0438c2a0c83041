# Generated from _async/sale.py by tools/generate_sync.py. Do not edit.
"""The routes of one sale."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Any, Literal, Unpack

from .. import params
from .._call import given, segment, with_query
from .._errors import RushlaneError
from .._results import ClaimResult
from .._runners import Runner
from ..models import (
    Adjustment,
    Claim,
    Code,
    CodesAdded,
    Draw,
    Erasure,
    Item,
    ItemsAdded,
    Page,
    Refund,
    Sale,
    SaleTotals,
)
from .book import BookClient
from .pager import Pager


class SaleClient(BookClient[Claim, ClaimResult]):
    """One sale. Get it from the client's `sale(name)`."""

    def __init__(self, runner: Runner, name: str) -> None:
        super().__init__(runner, "sales", name, "claims", Claim)

    def create(self, *, deadline: float | None = None, **request: Unpack[params.NewSale]) -> Sale:
        """Creates the sale. The same request again changes nothing."""
        return self._write("PUT", "", request, Sale, deadline)

    def get(self, *, max_age: int | None = None, deadline: float | None = None) -> Sale:
        """Returns the settings. With `max_age`, they may be that many seconds old."""
        return self._get(with_query("", max_age=max_age), Sale, deadline)

    def edit(
        self, *, version: int | Literal["*"], deadline: float | None = None, **edit: Unpack[params.SaleEdit]
    ) -> Sale:
        """Changes the settings if the sale is at `version`. "*" accepts any version."""
        return self._write("PATCH", "", edit, Sale, deadline, version)

    def add_items(self, items: Sequence[params.NewItem], *, deadline: float | None = None) -> ItemsAdded:
        """Adds up to 1,000 items. Those that exist are left unchanged."""
        return self._write("POST", "/items", {"items": items}, ItemsAdded, deadline)

    def get_item(self, sku: str, *, max_age: int | None = None, deadline: float | None = None) -> Item:
        """Returns an item. With `max_age`, its stock may be that many seconds old."""
        return self._get(with_query(f"/items/{segment(sku)}", max_age=max_age), Item, deadline)

    def items(
        self,
        *,
        prefix: str | None = None,
        state: params.SaleState | None = None,
        sold_out: bool | None = None,
        has_codes: bool | None = None,
        waiting: bool | None = None,
        max_age: int | None = None,
        after: str | None = None,
        limit: int | None = None,
        deadline: float | None = None,
    ) -> Pager[Item]:
        """Lists the items whose SKU starts with `prefix`, or all. `limit` is the size of a page.

        `state` keeps only the items in that state, and `sold_out` those that are, or are not, sold out.
        Likewise, `has_codes` selects by whether an item has codes, and `waiting` by whether a claim waits.
        """
        path = f"{self._path}/items"
        flags = {"sold_out": sold_out, "has_codes": has_codes, "waiting": waiting}
        query = {"prefix": prefix, "state": state, **flags, "max_age": max_age}
        return Pager(self._runner, self._book, path, Page[Item], after, deadline, limit=limit, **query)

    def totals(self, *, deadline: float | None = None) -> SaleTotals:
        """Returns the sums over all items."""
        return self._get("/totals", SaleTotals, deadline, alone=True)

    def edit_item(
        self,
        sku: str,
        *,
        version: int | Literal["*"] | None = None,
        deadline: float | None = None,
        **edit: Unpack[params.ItemEdit],
    ) -> Item:
        """Changes an item. Setting its `total` needs its `version`."""
        return self._write("PATCH", f"/items/{segment(sku)}", edit, Item, deadline, version)

    def adjust(
        self,
        id: str,
        items: Sequence[params.Delta],
        *,
        at: datetime | None = None,
        deadline: float | None = None,
    ) -> Adjustment:
        """Restocks items or withdraws available units, once for each `id`. `at` schedules it."""
        body = given(items=items, at=at)
        return self._write("PUT", f"/adjustments/{segment(id)}", body, Adjustment, deadline)

    def get_adjustment(self, id: str, *, deadline: float | None = None) -> Adjustment:
        return self._get(f"/adjustments/{segment(id)}", Adjustment, deadline)

    def adjustments(
        self, *, after: str | None = None, limit: int | None = None, deadline: float | None = None
    ) -> Pager[Adjustment]:
        """Lists the adjustments in order of id."""
        path = f"{self._path}/adjustments"
        return Pager(self._runner, self._book, path, Page[Adjustment], after, deadline, limit=limit)

    def cancel_adjustment(self, id: str, *, deadline: float | None = None) -> Adjustment:
        """Cancels an adjustment that is still scheduled."""
        return self._write("POST", f"/adjustments/{segment(id)}/cancel", None, Adjustment, deadline)

    def add_codes(
        self, sku: str, id: str, *, deadline: float | None = None, **request: Unpack[params.CodeRequest]
    ) -> CodesAdded:
        """Adds your `codes` to an item, or `generate`s that many, once for each `id`."""
        path = f"/items/{segment(sku)}/codes/{segment(id)}"
        return self._write("PUT", path, request, CodesAdded, deadline)

    def withdraw_codes(
        self, sku: str, id: str, codes: Sequence[str], *, deadline: float | None = None
    ) -> CodesAdded:
        """Takes free codes off sale for good, once for each `id`. A taken code stays with its claim."""
        return self.add_codes(sku, id, withdraw=codes, deadline=deadline)

    def codes(
        self,
        sku: str,
        *,
        state: params.CodeState | None = None,
        after: str | None = None,
        limit: int | None = None,
        deadline: float | None = None,
    ) -> Pager[Code]:
        """Lists an item's codes in the order in which they were added."""
        path = f"{self._path}/items/{segment(sku)}/codes"
        return Pager(self._runner, self._book, path, Page[Code], after, deadline, limit=limit, state=state)

    def find_code(self, sku: str, code: str, *, deadline: float | None = None) -> Code | None:
        """Looks a code up. It returns None if the item does not have it."""
        # Without the parameter, the server would list every code.
        path = with_query(f"/items/{segment(sku)}/codes", code=code or "")
        page = self._get(path, Page[Code], deadline, alone=True)
        return page.data[0] if page.data else None

    def claim(
        self, id: str, *, deadline: float | None = None, **request: Unpack[params.NewClaim]
    ) -> ClaimResult:
        """Claims all of `items` for `user`, or none. Use a new `id` for each attempt to buy."""
        return self._purchase(id, request).send(deadline)

    def settle_claim(
        self, id: str, *, deadline: float | None = None, **request: Unpack[params.NewClaim]
    ) -> ClaimResult:
        """Does what `Unknown.settle` does, from a stored id and request. Use it after a restart."""
        return self._purchase(id, request).settle(deadline)

    def claim_batch(
        self, claims: Sequence[params.BatchedClaim], *, deadline: float | None = None
    ) -> list[ClaimResult | RushlaneError]:
        """Makes up to 1,000 claims, which are decided in order.

        A claim that fails on its own is not retried, and has its error in the list.
        """
        return self._batch(claims, deadline)

    def confirm(
        self,
        id: str,
        *,
        reacquire: bool = False,
        items: Sequence[params.Line] | None = None,
        metadata: Mapping[str, Any] | None = None,
        deadline: float | None = None,
    ) -> Claim:
        """Confirms a hold, or only its `items`, and merges `metadata` into the claim's own.

        With `reacquire`, an expired hold takes its units again.
        """
        body = given(reacquire=reacquire or None, items=items, metadata=metadata)
        return self._write("POST", f"{self._record(id)}/confirm", body or None, Claim, deadline)

    def reduce(self, id: str, items: Sequence[params.Line], *, deadline: float | None = None) -> Claim:
        """Makes a hold keep only `items`. The rest goes back on sale."""
        return self._write("POST", f"{self._record(id)}/reduce", {"items": items}, Claim, deadline)

    def get_claim(self, id: str, *, deadline: float | None = None) -> Claim:
        return self._get(self._record(id), Claim, deadline)

    def claims(
        self,
        *,
        user: str | None = None,
        state: params.ClaimState | None = None,
        draw: str | None = None,
        order: params.Order | None = None,
        after: str | None = None,
        limit: int | None = None,
        deadline: float | None = None,
    ) -> Pager[Claim]:
        """Lists one user's claims, oldest first, or else all claims in order of id.

        `draw` keeps only the winners of that draw. With `user`, `order="desc"` lists the newest first.
        """
        path, query = f"{self._path}/claims", {"user": user, "state": state, "draw": draw, "order": order}
        return Pager(self._runner, self._book, path, Page[Claim], after, deadline, limit=limit, **query)

    def refund(
        self, id: str, refund_id: str, *, deadline: float | None = None, **request: Unpack[params.NewRefund]
    ) -> Refund:
        """Refunds `items` of the claim `id`, or else all that is left of it."""
        path = f"{self._record(id)}/refunds/{segment(refund_id)}"
        return self._write("PUT", path, request, Refund, deadline)

    def refunds(
        self, id: str, *, after: str | None = None, limit: int | None = None, deadline: float | None = None
    ) -> Pager[Refund]:
        """Lists the refunds of the claim `id`, in order of their own ids."""
        path = f"{self._path}{self._record(id)}/refunds"
        return Pager(self._runner, self._book, path, Page[Refund], after, deadline, limit=limit)

    def entries(
        self, *, after: str | None = None, limit: int | None = None, deadline: float | None = None
    ) -> Pager[str]:
        """Lists the ids of the claims that are entered in the sale's draw, in byte order."""
        path = f"{self._path}/entries"
        return Pager(self._runner, self._book, path, Page[str], after, deadline, limit=limit)

    def start_draw(self, id: str, *, seed: str, deadline: float | None = None) -> Draw:
        """Starts a draw, once for each `id`. It runs in the background until its state is done."""
        return self._write("PUT", f"/draws/{segment(id)}", {"seed": seed}, Draw, deadline)

    def get_draw(self, id: str, *, deadline: float | None = None) -> Draw:
        return self._get(f"/draws/{segment(id)}", Draw, deadline)

    def draws(
        self, *, after: str | None = None, limit: int | None = None, deadline: float | None = None
    ) -> Pager[Draw]:
        """Lists the draws in order of id."""
        path = f"{self._path}/draws"
        return Pager(self._runner, self._book, path, Page[Draw], after, deadline, limit=limit)

    def erase_user(self, id: str, *, user: str, deadline: float | None = None) -> Erasure:
        """Starts to erase a buyer, once for each `id`. Poll `get_erasure` until its state is done.

        The `id` is kept, so it must not say who the person is.
        """
        return self._erase(id, {"user": user}, deadline)

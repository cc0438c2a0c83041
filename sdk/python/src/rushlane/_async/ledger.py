"""The routes of one ledger."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Any, Unpack

from .. import params
from .._call import given, segment, with_query
from .._errors import RushlaneError
from .._results import AsyncResult
from .._runners import AsyncRunner
from ..models import (
    Account,
    AccountsOpened,
    Erasure,
    Ledger,
    Page,
    Statement,
    StatementRow,
    Transfer,
    TransferRefund,
)
from .book import AsyncBookClient
from .pager import AsyncPager


class AsyncLedgerClient(AsyncBookClient[Transfer, AsyncResult[Transfer]]):
    """One ledger. Get it from the client's `ledger(name)`."""

    def __init__(self, runner: AsyncRunner, name: str) -> None:
        super().__init__(runner, "ledgers", name, "transfers", Transfer)

    async def create(self, *, deadline: float | None = None, **request: Unpack[params.NewLedger]) -> Ledger:
        """Creates the ledger. The same request again changes nothing."""
        return await self._write("PUT", "", request, Ledger, deadline)

    async def get(self, *, deadline: float | None = None) -> Ledger:
        return await self._get("", Ledger, deadline)

    async def open_account(
        self, id: str, *, deadline: float | None = None, **request: Unpack[params.NewAccount]
    ) -> Account:
        """Opens an account. Its `floor` is 0 by default, and with None it may go negative."""
        return await self._write("PUT", f"/accounts/{segment(id)}", request, Account, deadline)

    async def open_accounts(
        self, accounts: Sequence[params.ListedAccount], *, deadline: float | None = None
    ) -> AccountsOpened:
        """Opens up to 10,000 accounts. Those that exist are left unchanged."""
        return await self._write("POST", "/accounts", {"accounts": accounts}, AccountsOpened, deadline)

    async def edit_account(
        self,
        id: str,
        *,
        version: int | None = None,
        deadline: float | None = None,
        **edit: Unpack[params.AccountEdit],
    ) -> Account:
        """Changes an account's state or settings. With `version`, only if it is still at that one."""
        return await self._write("PATCH", f"/accounts/{segment(id)}", edit, Account, deadline, version)

    async def get_account(self, id: str, *, deadline: float | None = None) -> Account:
        return await self._get(f"/accounts/{segment(id)}", Account, deadline)

    def accounts(
        self,
        *,
        prefix: str | None = None,
        state: params.AccountState | None = None,
        after: str | None = None,
        limit: int | None = None,
        deadline: float | None = None,
    ) -> AsyncPager[Account]:
        """Lists the accounts in `state` whose id starts with `prefix`, or all. `limit` is a page's size."""
        path, query = f"{self._path}/accounts", {"prefix": prefix, "state": state}
        return AsyncPager(
            self._runner, self._book, path, Page[Account], after, deadline, limit=limit, **query
        )

    async def get_statement(
        self,
        account: str,
        *,
        from_: datetime | None = None,
        to: datetime | None = None,
        order: params.Order | None = None,
        after: str | None = None,
        limit: int | None = None,
        deadline: float | None = None,
    ) -> Statement:
        """Returns one page of an account's movements, with the balances before and after the whole range.

        `from_` is inclusive and `to` is exclusive. With `after`, give the same range and `order` again.
        """
        query = _statement_query(from_, to, order)
        path = with_query(f"/accounts/{segment(account)}/statement", after=after, limit=limit, **query)
        return await self._get(path, Statement, deadline, alone=True)

    def statement_rows(
        self,
        account: str,
        *,
        from_: datetime | None = None,
        to: datetime | None = None,
        order: params.Order | None = None,
        after: str | None = None,
        limit: int | None = None,
        deadline: float | None = None,
    ) -> AsyncPager[StatementRow]:
        """Lists the rows of a statement. They leave out what moves after the first page is read."""
        path = f"{self._path}/accounts/{segment(account)}/statement"
        query = _statement_query(from_, to, order)
        return AsyncPager(
            self._runner, self._book, path, Page[StatementRow], after, deadline, limit=limit, **query
        )

    async def transfer(
        self, id: str, *, deadline: float | None = None, **request: Unpack[params.NewTransfer]
    ) -> AsyncResult[Transfer]:
        """Moves `amount`, in the currency's minor unit, or all of several `legs`.

        Use a new `id` for each attempt to pay.
        """
        return await self._purchase(id, _api_names(request)).send(deadline)

    async def settle_transfer(
        self, id: str, *, deadline: float | None = None, **request: Unpack[params.NewTransfer]
    ) -> AsyncResult[Transfer]:
        """Does what `Unknown.settle` does, from a stored id and request. Use it after a restart."""
        return await self._purchase(id, _api_names(request)).settle(deadline)

    async def transfer_batch(
        self, transfers: Sequence[params.BatchedTransfer], *, deadline: float | None = None
    ) -> list[AsyncResult[Transfer] | RushlaneError]:
        """Makes up to 1,000 transfers, which are decided in order.

        A transfer that fails on its own is not retried, and has its error in the list.
        """
        return await self._batch([_api_names(transfer) for transfer in transfers], deadline)

    async def confirm(
        self,
        id: str,
        *,
        reacquire: bool = False,
        amount: int | None = None,
        legs: Sequence[params.LegAmount] | None = None,
        deadline: float | None = None,
    ) -> Transfer:
        """Confirms a hold. With `amount` or `legs`, it pays only that much and frees the rest.

        With `reacquire`, an expired hold is paid if the accounts allow it.
        """
        body = given(reacquire=reacquire or None, amount=amount, legs=legs)
        return await self._write("POST", f"{self._record(id)}/confirm", body or None, Transfer, deadline)

    async def reduce(
        self, id: str, *, deadline: float | None = None, **request: Unpack[params.TransferReduction]
    ) -> Transfer:
        """Makes a hold keep only `amount` or `legs`. The rest is free again."""
        return await self._write("POST", f"{self._record(id)}/reduce", request, Transfer, deadline)

    async def get_transfer(self, id: str, *, deadline: float | None = None) -> Transfer:
        return await self._get(self._record(id), Transfer, deadline)

    def transfers(
        self,
        *,
        account: str | None = None,
        order: params.Order | None = None,
        after: str | None = None,
        limit: int | None = None,
        deadline: float | None = None,
    ) -> AsyncPager[Transfer]:
        """Lists one account's transfers, oldest first, or else all transfers in order of id.

        With `account`, `order="desc"` lists the newest first.
        """
        path, query = f"{self._path}/transfers", {"account": account, "order": order}
        return AsyncPager(
            self._runner, self._book, path, Page[Transfer], after, deadline, limit=limit, **query
        )

    async def refund(
        self,
        id: str,
        refund_id: str,
        *,
        deadline: float | None = None,
        **request: Unpack[params.NewTransferRefund],
    ) -> TransferRefund:
        """Refunds `amount` or `legs` of the transfer `id`, or else all that is left of it."""
        path = f"{self._record(id)}/refunds/{segment(refund_id)}"
        return await self._write("PUT", path, request, TransferRefund, deadline)

    def refunds(
        self, id: str, *, after: str | None = None, limit: int | None = None, deadline: float | None = None
    ) -> AsyncPager[TransferRefund]:
        """Lists the refunds of the transfer `id`, in order of their own ids."""
        path = f"{self._path}{self._record(id)}/refunds"
        return AsyncPager(self._runner, self._book, path, Page[TransferRefund], after, deadline, limit=limit)

    async def erase_account(self, id: str, *, account: str, deadline: float | None = None) -> Erasure:
        """Starts to erase an account, once for each `id`. Poll `get_erasure` until its state is done.

        The `id` is kept, so it must not say who the person is.
        """
        return await self._erase(id, {"account": account}, deadline)


def _api_names(payment: Mapping[str, Any]) -> dict[str, object]:
    """Renames `from_` in a transfer and its legs. Metadata keeps the caller's own names."""
    fields = {"from" if name == "from_" else name: value for name, value in payment.items()}
    if fields.get("legs"):
        fields["legs"] = [_api_names(leg) for leg in fields["legs"]]
    return fields


def _statement_query(from_: datetime | None, to: datetime | None, order: str | None) -> dict[str, object]:
    return {"from": from_ and from_.isoformat(), "to": to and to.isoformat(), "order": order}

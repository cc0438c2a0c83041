"""What the server returns. A state is a plain string, because a newer server may add states."""

from datetime import datetime
from typing import Any, Generic, TypeVar

from msgspec import Struct, field

T = TypeVar("T")


class Problem(Struct, frozen=True):
    """The body of an error. Which of the optional fields it has depends on its `code`."""

    status: int
    title: str
    code: str
    detail: str
    account: str | None = None
    available: int | None = None
    balance: int | None = None
    by: str | None = None
    ceiling: int | None = None
    claims: list[str] | None = None
    ends_at: datetime | None = None
    expected: int | None = None
    expired_at: datetime | None = None
    field: str | None = None
    floor: int | None = None
    held: int | None = None
    id: str | None = None
    limit: int | None = None
    next: str | None = None
    refundable: int | None = None
    requested: int | None = None
    resets_at: datetime | None = None
    seed: str | None = None
    sku: str | None = None
    starts_at: datetime | None = None
    state: str | None = None
    used: int | None = None
    version: int | None = None
    what: str | None = None


class Page(Struct, Generic[T], frozen=True):
    """A part of a list. Pass `next` as `after` to continue behind it."""

    data: list[T]
    next: str | None


class Limit(Struct, frozen=True):
    """`by` is user, all or the name of an identity. `period` is hour, day, week or month."""

    by: str
    max: int
    period: str | None = None


class DrawRule(Struct, frozen=True):
    """`source` names the public value that will be the seed."""

    source: str


class UsedItem(Struct, frozen=True):
    """Units of another item that each unit of an item takes with it."""

    sku: str
    quantity: int = 1


class Sale(Struct, frozen=True):
    """A sale's settings. `state` is open, paused or closed, and `now` is the server's time."""

    name: str
    state: str
    version: int
    timezone: str
    created_at: datetime
    now: datetime
    starts_at: datetime | None = None
    ends_at: datetime | None = None
    per_user: int | None = None
    hold_seconds: int | None = None
    limits: list[Limit] = []
    draw: DrawRule | None = None


class Item(Struct, frozen=True):
    """An item of a sale, where total = available + held + sold.

    `claimable` is what a new claim could take, given the items that this one uses and the waiting list.
    """

    sku: str
    state: str
    total: int
    available: int
    held: int
    sold: int
    version: int
    has_codes: bool
    claimable: int
    per_user: int | None = None
    low_stock: int | None = None
    metadata: dict[str, Any] | None = None
    limits: list[Limit] = []
    uses: list[UsedItem] = []
    exact_codes: bool = False
    held_back: int = 0
    waiting: int = 0


class SaleTotals(Struct, frozen=True):
    """The number of a sale's items, and the sums of their counters."""

    items: int
    total: int
    available: int
    held: int
    sold: int


class ItemsAdded(Struct, frozen=True):
    added: int
    existing: int


class Delta(Struct, frozen=True):
    sku: str
    delta: int


class Adjustment(Struct, frozen=True):
    """`state` is scheduled, applied or cancelled.

    `applied` is the real change, if the stock at the time `at` allowed only a part of `items`.
    """

    id: str
    state: str
    items: list[Delta]
    created_at: datetime
    at: datetime | None = None
    applied: list[Delta] | None = None


class Code(Struct, frozen=True):
    """`state` is free, taken or withdrawn. `claim` is the id of the claim that has taken it."""

    code: str
    state: str
    claim: str | None = None


class MergedCode(Struct, frozen=True):
    """A code that was not added, because it differs from `same_as` only in letter case."""

    code: str
    same_as: str


class CodesAdded(Struct, frozen=True):
    """What became of the codes that a request added or withdrew."""

    id: str
    sku: str
    added: int
    existing: int
    codes: list[str]
    merged: list[MergedCode] = []
    withdrawn: list[str] = []
    taken: list[Code] = []
    unknown: list[str] = []


class ClaimLine(Struct, frozen=True):
    """`available` and `version` are the item's just after the win. A replay does not have them."""

    sku: str
    quantity: int
    refunded: int = 0
    codes: list[str] = []
    available: int | None = None
    version: int | None = None


class Claim(Struct, frozen=True):
    """`state` is held, confirmed, expired, released, refunded, waiting or entered.

    At most `ahead` claims are before a waiting one. `draw` is the id of the draw that it won.
    An id that was released before any claim had won under it has no `user` and no `items`.
    An `erased` claim has no `user`, `identities` or `metadata`.
    """

    id: str
    state: str
    items: list[ClaimLine]
    created_at: datetime
    user: str | None = None
    expires_at: datetime | None = None
    metadata: dict[str, Any] | None = None
    confirmed_at: datetime | None = None
    identities: dict[str, str] = {}
    ahead: int | None = None
    draw: str | None = None
    erased: bool = False


class RefundLine(Struct, frozen=True):
    sku: str
    quantity: int
    codes: list[str] = []


class Refund(Struct, frozen=True):
    """A refund of a claim. `state` is the claim's."""

    id: str
    claim: str
    state: str
    items: list[RefundLine]
    restock: bool
    created_at: datetime


class Draw(Struct, frozen=True):
    """`state` is running or done. `entries` and `entries_sha256` are None until it has read the entries."""

    id: str
    state: str
    seed: str
    winners: int
    created_at: datetime
    entries: int | None = None
    entries_sha256: str | None = None
    finished_at: datetime | None = None


class Ledger(Struct, frozen=True):
    name: str
    created_at: datetime
    currency: str | None = None
    scale: int | None = None


class Account(Struct, frozen=True):
    """Amounts are in the currency's minor unit. An account without a `floor` may go negative.

    `state` is open, frozen or closed. A frozen account receives, but pays nothing.
    """

    id: str
    balance: int
    held: int
    available: int
    version: int
    created_at: datetime
    state: str = "open"
    floor: int | None = None
    ceiling: int | None = None
    metadata: dict[str, Any] | None = None


class AccountsOpened(Struct, frozen=True):
    added: int
    existing: int


class StatementRow(Struct, frozen=True):
    """`kind` is transfer, refund or correction. `amount` is negative if the account paid."""

    at: datetime
    kind: str
    amount: int
    balance: int
    transfer: str | None = None
    refund: str | None = None
    counterparty: str | None = None
    force: bool = False


class Statement(Page[StatementRow], frozen=True):
    """One page of an account's movements. The two balances are those of the whole range."""

    opening_balance: int
    closing_balance: int


class Leg(Struct, frozen=True):
    """One of a transfer's several payments."""

    from_: str = field(name="from")
    to: str
    amount: int
    refunded: int


class LegAmount(Struct, frozen=True):
    """`leg` is the leg's index in its transfer, from 0."""

    leg: int
    amount: int


class Transfer(Struct, frozen=True):
    """`state` is held, confirmed, expired, released, refunded or refused.

    `legs` is empty unless there are several. `amount` and `refunded` are then their sums, and `from_` or
    `to` is None if the legs differ in it. `erased` says that one of its accounts is erased, and with it
    the metadata.
    """

    id: str
    amount: int
    refunded: int
    state: str
    created_at: datetime
    from_: str | None = field(default=None, name="from")
    to: str | None = None
    expires_at: datetime | None = None
    metadata: dict[str, Any] | None = None
    confirmed_at: datetime | None = None
    legs: list[Leg] = []
    force: bool = False
    erased: bool = False


class TransferRefund(Struct, frozen=True):
    """A refund of a transfer. `state` is the transfer's."""

    id: str
    transfer: str
    state: str
    amount: int
    created_at: datetime
    legs: list[LegAmount] = []
    force: bool = False


class Erasure(Struct, frozen=True):
    """`state` is running or done. `count` is how many claims or transfers the person had.

    In a ledger, `account` is the account's new name, or None if there was no such account.
    """

    id: str
    state: str
    count: int
    created_at: datetime
    account: str | None = None
    finished_at: datetime | None = None


class Deletion(Struct, frozen=True):
    """A sale or a ledger that has been deleted. Its `name` cannot be used again."""

    name: str


class Take(Struct, frozen=True):
    """`stock` and `version` are the document's just after the win. A replay does not have them."""

    id: str
    key: str
    quantity: int
    stock: int | None = None
    version: int | None = None


class RowResult(Struct, frozen=True):
    """`outcome` is inserted, updated, unchanged, duplicate or rejected."""

    outcome: str
    reason: str | None = None


class RowResults(Struct, frozen=True):
    """One result for each row, and a count for each outcome."""

    results: list[RowResult]
    read: int
    inserted: int
    updated: int
    unchanged: int
    duplicate: int
    rejected: int


class _Traced(Struct, frozen=True, kw_only=True):
    """The field is keyword-only, so that required fields can follow it in subclasses."""

    traceparent: str | None = None


class Event(_Traced, frozen=True):
    """A change to a book. Its `id` is also the cursor to continue from.

    `traceparent` is that of the request that caused it, if that had one.
    """

    id: str
    type: str
    at: datetime
    data: dict[str, Any]


class WebhookEvent(Event, frozen=True):
    """An event and its book, such as `sales/double11`."""

    book: str


class Audit(Struct, frozen=True):
    """The result of recomputing a book from its journal."""

    ok: bool
    book: str
    entries: int
    watermark: int
    records: int
    totals: dict[str, int]
    problem_count: int
    problems: list[str]
    repaired: int
    warnings: list[str]


class ActivitySecond(Struct, frozen=True):
    won: int
    replayed: int
    refused: int
    failed: int
    p50_ms: float
    p99_ms: float


class Activity(Struct, frozen=True):
    """One instance's last 120 seconds, oldest first."""

    seconds: list[ActivitySecond]


class Key(Struct, frozen=True):
    """`name` is None on a server without keys, and `books` if the key may use every book."""

    name: str | None
    scopes: list[str]
    books: list[str] | None = None


class Health(Struct, frozen=True):
    status: str

"""Every route and query parameter of docs/openapi.json, against the real server."""

import os
import re
import shutil
import subprocess
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from urllib.parse import parse_qs

import pymongo
import pytest
from support import BOTTLE, OPENAPI, free_port, skip_unless_in_ci, wait_until

from rushlane import Client, ConflictError, Deferred, InvalidRequestError, NotFoundError, Refused, Won
from rushlane.models import (
    AccountsOpened,
    Code,
    Deletion,
    Leg,
    LegAmount,
    Limit,
    MergedCode,
    SaleTotals,
    Take,
    UsedItem,
)
from rushlane.testing import Server

LATER = datetime.now(UTC).replace(microsecond=0) + timedelta(days=1)


def assert_all_used(proxy, pattern):
    """Checks that the calls used every route that matches `pattern`, with all of its parameters."""
    wanted, used = {}, {}
    for template, operations in OPENAPI["paths"].items():
        for method, operation in operations.items() if re.match(pattern, template) else []:
            route = method.upper(), template
            wanted[route] = {it["name"] for it in operation.get("parameters", []) if it["in"] == "query"}
            for call in proxy.calls():
                path, _, query = call["path"].partition("?")
                if call["method"] == route[0] and re.fullmatch(re.sub(r"\{\w+\}", "[^/]+", template), path):
                    used.setdefault(route, set()).update(parse_qs(query))
    assert used == wanted


def check_common_routes(book, kind):
    events = list(book.events(limit=2))
    assert events[0].type == f"{kind}.created"
    assert list(book.events(after=events[1].id)) == events[2:]
    assert book.latest_events(limit=2).data == events[-2:]
    assert next(book.follow_events(after=events[0].id)) == events[1]
    assert len(book.activity().seconds) in (0, 120)
    audit = book.verify()
    assert (audit.ok, audit.book, audit.problems) == (True, f"{kind}s/{book.name}", [])


def check_limits(sale):
    limits = [{"by": "phone", "max": 1, "period": "day"}]
    created = sale.create(items=[{"sku": "moutai", "total": 9}], limits=limits, timezone="Asia/Shanghai")
    assert (created.limits, created.timezone) == ([Limit("phone", 1, "day")], "Asia/Shanghai")
    buyer = {"user": "u1", "identities": {"phone": "138"}}
    problem = sale.claim("o1", items=[{"sku": "moutai", "quantity": 2}], **buyer).problem
    assert (problem.by, problem.resets_at.hour) == ("phone", 16)
    assert sale.claim("o2", items=BOTTLE, **buyer).value.identities == {"phone": "138"}
    assert sale.edit(version=1, limits=None).limits == []


def check_waiting_list(sale):
    items = [{"sku": "cellar", "total": 3}, {"sku": "moutai", "total": 9, "uses": [{"sku": "cellar"}]}]
    sale.create(items=items, hold_seconds=60)
    won, deferred = sale.claim_batch(
        [
            {"id": "o1", "user": "u1", "items": [{"sku": "moutai", "quantity": 3}]},
            {"id": "o2", "user": "u2", "items": BOTTLE, "wait_seconds": 60},
        ]
    )
    assert (type(won), type(deferred), deferred.claim.ahead) == (Won, Deferred, 0)
    settled = sale.settle_claim("o2", user="u2", items=BOTTLE, wait_seconds=60)
    assert settled == Deferred(sale.get_claim("o2"), replayed=True)
    item = sale.get_item("moutai")
    assert (item.claimable, item.waiting, item.uses) == (0, 1, [UsedItem("cellar", 1)])
    assert sale.reduce("o1", [{"sku": "moutai", "quantity": 2}]).items[0].quantity == 2
    paid = sale.confirm("o1", items=BOTTLE, metadata={"payment": "p1"})
    assert (paid.items[0].quantity, paid.metadata) == (1, {"payment": "p1"})
    assert paid.confirmed_at >= paid.created_at


def check_adjustments(sale):
    sale.create(items=[{"sku": "moutai", "total": 0}])
    for id in "a", "b":
        assert sale.adjust(id, [{"sku": "moutai", "delta": 1}], at=LATER).at == LATER
    assert sale.cancel_adjustment("a") == sale.get_adjustment("a")
    assert [it.state for it in sale.adjustments(limit=1)] == ["cancelled", "scheduled"]


def check_codes(sale):
    sale.create(items=[{"sku": "券/1", "total": 0}])
    assert sale.add_codes("券/1", "a", codes=["aB1", "Ab1", "c2", "d3"]).merged == [MergedCode("Ab1", "aB1")]
    sale.claim("o1", user="u1", items=[{"sku": "券/1", "code": "aB1"}])
    result = sale.withdraw_codes("券/1", "b", ["aB1", "c2", "x"])
    assert (result.withdrawn, result.taken, result.unknown) == (["c2"], [Code("aB1", "taken", "o1")], ["x"])
    assert [it.state for it in sale.codes("券/1", limit=1)] == ["taken", "withdrawn", "free"]
    assert list(sale.codes("券/1", state="free")) == [sale.find_code("券/1", "D 3")]
    assert sale.find_code("券/1", "x") is None


def check_draw(sale):
    sale.create(items=[{"sku": "moutai", "total": 1}], ends_at=LATER, draw={"source": "An index"})
    for id in "e1", "e2":
        assert sale.claim(id, user=id, items=BOTTLE).claim.state == "entered"
    assert sale.edit(version=1, ends_at=LATER - timedelta(days=2)).draw.source == "An index"
    assert list(sale.entries(limit=1)) == ["e1", "e2"]
    assert sale.start_draw("first", seed="3412.07").seed == "3412.07"
    wait_until(lambda: sale.get_draw("first").state == "done")
    assert [claim.draw for claim in sale.claims(draw="first")] == ["first"]
    sale.start_draw("again", seed="3412.07")
    wait_until(lambda: sale.get_draw("again").state == "done")
    assert list(sale.draws(limit=1)) == [sale.get_draw("again"), sale.get_draw("first")]


def check_item_filters(sale):
    items = [{"sku": "coupon", "total": 0}, {"sku": "moutai", "total": 1}, {"sku": "tea", "total": 1}]
    sale.create(items=items, hold_seconds=60)
    sale.add_codes("coupon", "a", generate=1)
    sale.claim("o1", user="u1", items=BOTTLE)
    sale.claim("o2", user="u2", items=BOTTLE, wait_seconds=60)
    assert [item.sku for item in sale.items(has_codes=True)] == ["coupon"]
    assert [item.sku for item in sale.items(waiting=True)] == ["moutai"]
    assert [item.sku for item in sale.items(has_codes=False, waiting=False, limit=1)] == ["tea"]


def check_claim_refunds(sale):
    sale.create(items=[{"sku": "moutai", "total": 3}])
    sale.claim("订单/1", user="u1", items=[{"sku": "moutai", "quantity": 3}])
    assert list(sale.refunds("订单/1")) == []
    b, a = (sale.refund("订单/1", id, restock=True, items=BOTTLE) for id in ("b", "a"))
    assert list(sale.refunds("订单/1", limit=1)) == [a, b]
    with pytest.raises(NotFoundError):
        list(sale.refunds("never"))


def check_end_of_sale(client, proxy):
    sale = client.sale("old")
    sale.create(items=[{"sku": "moutai", "total": 3}, {"sku": "tea", "total": 4}])
    for id in "o1", "o2":
        assert not sale.claim(id, user="ann", items=BOTTLE).value.erased
    assert [claim.id for claim in sale.claims(user="ann", order="desc", limit=1)] == ["o2", "o1"]
    assert sale.totals() == SaleTotals(items=2, total=7, available=5, held=0, sold=2)
    with pytest.raises(ConflictError):
        sale.delete()

    sale.edit(version="*", state="closed")
    assert [it.name for it in client.sales(state="closed", prefix="ol")] == ["old"]
    assert list(client.sales(state="open", prefix="ol")) == []
    assert sale.erase_user("e/1", user="ann").count == 2
    wait_until(lambda: sale.get_erasure("e/1").state == "done")
    claim = sale.get_claim("o1")
    assert (claim.erased, claim.user) == (True, None)

    proxy.faults.append("drop_reply")
    assert sale.delete() == Deletion("old")
    with pytest.raises(NotFoundError) as raised:
        sale.get()
    assert (raised.value.status, raised.value.code) == (410, "deleted")
    with pytest.raises(NotFoundError):
        client.sale("never").delete()


def test_sale_routes(client, proxy, name):
    sale = client.sale("routes")
    assert sale.create(items=[{"sku": "moutai", "total": 9}], hold_seconds=60, ends_at=LATER).ends_at == LATER
    assert sale.edit(version=1, per_user=5).ends_at == LATER
    assert sale.edit(version="*", ends_at=None).ends_at is None
    assert sale.get(max_age=0).per_user == 5
    assert {name, "routes"} <= {it.name for it in client.sales(limit=1)}

    assert sale.add_items([{"sku": "coupon", "total": 0}]).added == 1
    [code] = sale.add_codes("coupon", "run-1", generate=1).codes
    assert sale.adjust("restock", [{"sku": "moutai", "delta": 1}]).items[0].delta == 1
    version = sale.get_item("moutai", max_age=0).version
    assert sale.edit_item("moutai", version=version, total=3).available == 3
    assert [item.sku for item in sale.items(limit=1, max_age=0)] == ["coupon", "moutai"]

    assert sale.claim("o1", user="u1", items=[{"sku": "coupon"}]).value.items[0].codes == [code]
    assert [item.sku for item in sale.items(limit=1, sold_out=False)] == ["moutai"]
    assert [item.sku for item in sale.items(prefix="co", state="open", sold_out=True)] == ["coupon"]
    assert sale.extend("o1", expires_at=LATER).expires_at == LATER
    assert sale.confirm("o1", reacquire=True).state == "confirmed"
    assert sale.refund("o1", "r1", restock=True).items[0].codes == [code]
    assert sale.get_claim("o1").state == "refunded"
    won, refused, invalid = sale.claim_batch(
        [
            {"id": "o2", "user": "u1", "items": [{"sku": "moutai", "quantity": 3}]},
            {"id": "o3", "user": "u2", "items": BOTTLE},
            {"id": "o4", "user": "u2", "items": []},
        ]
    )
    assert (won.value.id, refused.code, refused.problem.held) == ("o2", "sold_out", 3)
    assert isinstance(invalid, InvalidRequestError)
    assert sale.release("o2").state == "released"
    assert [claim.id for claim in sale.claims(user="u1", limit=1)] == ["o1", "o2"]
    first_page = next(sale.claims(limit=1).pages())
    assert [claim.id for claim in sale.claims(state="released", after=first_page.next)] == ["o2"]
    with pytest.raises(ConflictError) as raised:
        sale.confirm("o2")
    assert (raised.value.status, raised.value.problem.state) == (409, "released")

    check_common_routes(sale, "sale")
    check_limits(client.sale("limits"))
    check_waiting_list(client.sale("waiting"))
    check_adjustments(client.sale("timed"))
    check_codes(client.sale("codes"))
    check_draw(client.sale("draw"))
    check_item_filters(client.sale("filters"))
    check_claim_refunds(client.sale("refunds"))
    check_end_of_sale(client, proxy)
    assert_all_used(proxy, "/v1/sales")


def check_accounts(ledger):
    ledger.create()
    assert ledger.open_account("买家/1", ceiling=100, metadata={"tier": 1}).ceiling == 100
    accounts = [{"id": "bank", "floor": None}, {"id": "买家/1"}, *({"id": f"u{n}"} for n in range(9_998))]
    assert ledger.open_accounts(accounts) == AccountsOpened(added=9_999, existing=1)
    problem = ledger.transfer("t1", from_="bank", to="买家/1", amount=101).problem
    assert (problem.code, problem.balance, problem.ceiling) == ("ceiling_exceeded", 101, 100)
    frozen = ledger.edit_account("买家/1", version=1, state="frozen", floor=-5)
    assert (frozen.state, frozen.floor, frozen.ceiling, frozen.metadata) == ("frozen", -5, 100, {"tier": 1})
    with pytest.raises(ConflictError) as raised:
        ledger.edit_account("买家/1", version=1, state="open")
    assert raised.value.code == "version_mismatch"
    cleared = ledger.edit_account("买家/1", floor=None, ceiling=None, metadata=None)
    assert (cleared.floor, cleared.ceiling, cleared.metadata) == (None, None, None)


def parts(*amounts):
    return [{"leg": leg, "amount": amount} for leg, amount in enumerate(amounts)]


def check_legs(ledger):
    ledger.create()
    ledger.open_accounts([{"id": "u1"}, {"id": "seller"}, {"id": "fees"}])
    legs = [{"from_": "u1", "to": "seller", "amount": 970}, {"from_": "u1", "to": "fees", "amount": 30}]
    request = {"legs": legs, "force": True, "hold_seconds": 60, "metadata": {"from_": "app"}}
    [won] = ledger.transfer_batch([{"id": "t1", **request}])
    assert (won.value.from_, won.value.to, won.value.force) == ("u1", None, True)
    assert (won.value.legs[1], won.value.metadata) == (Leg("u1", "fees", 30, 0), {"from_": "app"})
    assert ledger.reduce("t1", legs=parts(900, 30)).amount == 930
    with pytest.raises(ConflictError) as raised:
        ledger.reduce("t1", legs=parts(901))
    assert (raised.value.code, raised.value.problem.sku) == ("exceeds_held", None)
    for nothing in {"amount": 0}, {"legs": []}:
        with pytest.raises(InvalidRequestError):
            ledger.confirm("t1", **nothing)
    assert ledger.confirm("t1", legs=parts(800, 20)).amount == 820
    assert ledger.settle_transfer("t1", **request).value.amount == 820
    refund = ledger.refund("t1", "r1", legs=parts(80, 2), force=True)
    assert (refund.legs, refund.force) == ([LegAmount(0, 80), LegAmount(1, 2)], True)


def check_statements(ledger):
    """Reads what `check_legs` has paid and refunded."""
    query = {"from_": datetime.fromisoformat("2020-01-01T00:00:00+08:00"), "to": LATER, "limit": 1}
    page = ledger.get_statement("u1", **query)
    assert (page.opening_balance, page.data[0].amount, page.closing_balance) == (0, -800, -738)
    assert [row.amount for row in ledger.statement_rows("u1", after=page.next, **query)] == [-20, 2, 80]
    assert [row.kind for row in ledger.statement_rows("seller", order="desc")] == ["refund", "transfer"]
    with pytest.raises(InvalidRequestError):
        ledger.get_statement("u1", to=LATER.replace(tzinfo=None))


def check_end_of_ledger(client):
    ledger = client.ledger("old")
    ledger.create()
    ledger.open_accounts([{"id": "bank", "floor": None}, {"id": "ann"}])
    ledger.transfer("t1", from_="bank", to="ann", amount=5)
    with pytest.raises(ConflictError):
        ledger.delete()
    ledger.transfer("t2", from_="ann", to="bank", amount=5)
    assert [it.id for it in ledger.transfers(account="ann", order="desc")] == ["t2", "t1"]
    assert [it.name for it in client.ledgers(prefix="ol")] == ["old"]

    ledger.edit_account("ann", state="closed")
    erasure = ledger.erase_account("e1", account="ann")
    wait_until(lambda: ledger.get_erasure("e1").state == "done")
    transfer = ledger.get_transfer("t1")
    assert (transfer.erased, transfer.to) == (True, erasure.account)
    assert ledger.delete() == ledger.delete() == Deletion("old")


def test_ledger_routes(client, proxy):
    ledger = client.ledger("wallets")
    assert ledger.create(currency="CNY", scale=2) == ledger.get()
    client.ledger("points").create()
    assert [it.name for it in client.ledgers(limit=1)] == ["points", "wallets"]
    assert ledger.open_account("bank", floor=None).floor is None
    assert ledger.open_account("u1").floor == 0
    assert [account.id for account in ledger.accounts(limit=1)] == ["bank", "u1"]
    assert [account.id for account in ledger.accounts(prefix="u", state="open")] == ["u1"]

    assert ledger.transfer("t1", from_="bank", to="u1", amount=500, hold_seconds=60).value.from_ == "bank"
    assert ledger.extend("t1", expires_at=LATER).expires_at == LATER
    assert ledger.confirm("t1").state == "confirmed"
    assert ledger.refund("t1", "r1", amount=100).amount == 100
    assert ledger.get_transfer("t1").refunded == 100
    payment = {"from_": "u1", "to": "bank", "amount": 300, "hold_seconds": 60}
    won, refused = ledger.transfer_batch([{"id": "t2", **payment}, {"id": "t3", **payment}])
    assert (won.value.state, refused.code) == ("held", "insufficient_funds")
    assert ledger.settle_transfer("t2", **payment) == Won(won.value, replayed=True)
    assert ledger.release("t2").state == "released"
    assert ledger.get_account("u1").available == 400
    assert [it.id for it in ledger.transfers(account="u1", limit=1)] == ["t1", "t2"]
    ledger.refund("t1", "r0", amount=50)
    assert [(it.id, it.amount) for it in ledger.refunds("t1", limit=1)] == [("r0", 50), ("r1", 100)]
    assert list(ledger.refunds("t2")) == []

    check_common_routes(ledger, "ledger")
    check_accounts(client.ledger("accounts"))
    check_legs(client.ledger("legs"))
    check_statements(client.ledger("legs"))
    check_end_of_ledger(client)
    assert_all_used(proxy, "/v1/ledgers")


def test_following_a_compacted_book(binary):
    with Server() as server, Client(server.url) as client:
        sale = client.sale("compacted")
        sale.create(items=[{"sku": "moutai", "total": 9}])
        for id in "o1", "o2":
            sale.claim(id, user=id, items=BOTTLE)
        first = next(sale.follow_events())
        program, store = os.environ.get("RUSHLANE_BINARY") or "rushlane", f"{server._folder.name}/rushlane.db"
        subprocess.run([program, "compact", "--keep", "0", "--yes", "--store", store], check=True)
        sale.claim("o3", user="o3", items=BOTTLE)
        # The server may serve the dropped events from memory for a moment.
        wait_until(lambda: next(sale.follow_events()) != first)

        with pytest.raises(NotFoundError) as raised:
            next(sale.follow_events(after=first.id))
        assert raised.value.code == "events_gone"
        assert next(sale.follow_events(after=raised.value.problem.next)) == next(sale.follow_events())


def test_service_routes(client, proxy):
    assert client.health().status == client.ready().status == "ok"
    assert client.key().scopes == ["admin"]
    assert client.metrics().endswith("# EOF\n")
    # The proxy looks inside /v1/batch, and the next test has the other two.
    others = r"/v1/(sales|ledgers)|/v1/batch$|/v1/stocks/[^/]+/[^/]+/takes/[^/]+$|/v1/streams/[^/]+$"
    assert_all_used(proxy, f"(?!{others})")


@pytest.fixture
def mongodb(binary, tmp_path):
    if not shutil.which("mongod"):
        skip_unless_in_ci("put mongod on PATH")
    port = free_port()
    flags = ["--replSet", "r", "--bind_ip", "127.0.0.1", "--port", str(port), "--nounixsocket"]
    with subprocess.Popen(["mongod", *flags, "--dbpath", tmp_path], stdout=subprocess.DEVNULL) as process:
        try:
            uri = f"mongodb://127.0.0.1:{port}/shop?directConnection=true"
            with pymongo.MongoClient(uri) as mongo:
                members = [{"_id": 0, "host": f"127.0.0.1:{port}"}]
                mongo.admin.command("replSetInitiate", {"_id": "r", "members": members})
                wait_until(lambda: mongo.admin.command("hello")["isWritablePrimary"])
                yield uri, mongo.shop
        finally:
            process.kill()


def test_stock_and_stream_routes(mongodb):
    uri, shop = mongodb
    shop.products.insert_one({"_id": "a/1", "stock": 3})
    config = """
        stocks = [{ name = "products", collection = "products", records = "orders", id_type = "string" }]
        streams = [{ name = "visits", collection = "visits", key = ["user"], mode = "insert" }]
    """
    with Server("--uri", uri, "--max-wait", "10s", config=config) as server, Client(server.url) as client:
        stock, request = client.stock("products"), {"quantity": 2, "record": {"order": 2**63 - 1}}
        assert stock.take("a/1", "u1", **request) == Won(Take("a/1", "u1", 2, stock=1), replayed=False)
        assert stock.settle_take("a/1", "u1", **request).replayed
        assert isinstance(stock.settle_take("a/1", "u2", **request), Refused)
        assert [order["order"] for order in shop.orders.find()] == [2**63 - 1]

        written = client.stream("visits").write({"user": user} for user in (2**63 - 1, 2**63 - 1, None))
        assert [row.outcome for row in written.results] == ["inserted", "duplicate", "rejected"]
        assert (written.read, written.inserted, written.rejected) == (3, 1, 1)
        assert shop.visits.find_one()["user"] == 2**63 - 1


def test_numbers_keep_their_digits(client, name):
    sale = client.sale(name)
    metadata = {"huge": 10**30 + 1, "id": 1234567890123456789, "price": Decimal("0.10"), "word": "NaN"}
    won = sale.claim("o1", user="u1", items=BOTTLE, metadata=metadata)
    [event] = sale.latest_events(limit=1).data
    assert repr(won.value.metadata) == repr(event.data["metadata"]) == repr(metadata)


@pytest.mark.parametrize("id", ["a/../b?c#d", "100%25 + 订单", 'quote"\\'])
def test_ids_stay_text(client, name, id):
    sale = client.sale(name)
    assert sale.claim(id, user=id, items=BOTTLE).value.id == id
    assert list(sale.claims(user=id)) == [sale.get_claim(id)]

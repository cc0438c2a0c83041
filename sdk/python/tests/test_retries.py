"""Retries and doubt, where the conformance cases do not reach."""

import json
import time
from email.utils import formatdate

import pytest
from support import BOTTLE, free_port, problem

from rushlane import (
    Client,
    ConflictError,
    InvalidRequestError,
    OutcomeUnknownError,
    UnavailableError,
    Unknown,
)


def test_the_http_library_neither_retries_nor_follows_redirects(client, proxy, monkeypatch):
    client.health()
    # A pause beyond the deadline turns off the client's own retry.
    monkeypatch.setattr("rushlane._dispatcher._max_pause", lambda _: float("inf"))
    proxy.faults = ["drop_reply", (307, {"Location": f"{proxy.url}readyz"}, b"")]
    with pytest.raises(UnavailableError, match="no response"):
        client.health()
    with pytest.raises(InvalidRequestError, match="307"):
        client.health()
    assert proxy.ids() == ["healthz"] * 3


def test_retry_after_can_be_a_date(client, proxy):
    proxy.faults = [problem(429, "rate_limited", formatdate(time.time() + 3600, usegmt=True))]
    with pytest.raises(UnavailableError) as raised:
        client.key()
    assert (raised.value.status, raised.value.code) == (429, "rate_limited")


@pytest.mark.parametrize("body", [b'{"results": []}', b'{"results": [{"status": 201, "body": {}}]}', b"\xff"])
def test_an_unreadable_success_is_unknown(client, proxy, name, body):
    proxy.faults = [(200, {}, body)]
    unknown = client.sale(name).claim("o1", user="u1", items=BOTTLE)
    assert unknown.problem.code == "unexpected_response"


def test_settle_sends_the_request_as_it_was(client, proxy, name):
    metadata = {"channel": "app"}
    proxy.faults = ["drop_reply", problem(503, "overloaded", retry_after=3600)]
    unknown = client.sale(name).claim("o1", user="u1", items=BOTTLE, metadata=metadata)
    metadata.clear()
    won = unknown.settle()
    assert (won.replayed, won.value.metadata) == (True, {"channel": "app"})


def test_settling_after_a_restart_releases_a_refused_id(client, name):
    sale = client.sale(name)
    assert sale.settle_claim("o1", user="u1", items=[{"sku": "moutai", "quantity": 9_999}]).code == "sold_out"
    assert sale.get_claim("o1").state == "released"


def test_each_claim_of_a_lost_batch_can_be_settled(client, proxy, name):
    proxy.faults = ["drop_reply", problem(503, "overloaded", retry_after=3600)]
    results = client.sale(name).claim_batch([{"id": id, "user": "u1", "items": BOTTLE} for id in "ab"])
    assert [type(result) for result in results] == [Unknown, Unknown]
    assert [(won.value.id, won.replayed) for won in (it.settle() for it in results)] == [
        ("a", True),
        ("b", True),
    ]


def test_after_doubt_only_a_conclusive_error_is_passed_on(client, proxy, name):
    sale = client.sale(name)
    sale.release("o1")
    proxy.faults = ["drop_reply"]
    with pytest.raises(ConflictError):
        sale.confirm("o1")
    proxy.faults = ["drop_reply"]
    with pytest.raises(OutcomeUnknownError):
        sale.adjust("withdraw", [{"sku": "moutai", "delta": -9_999}])


def test_a_route_without_a_book_falls_back(server):
    down = f"http://127.0.0.1:{free_port()}"
    with Client([down, server.url]) as client:
        assert client.health().status == "ok"
    with Client(down, key="hunter2-hunter2-hunter2") as client, pytest.raises(UnavailableError) as raised:
        client.health(deadline=0.3)
    assert "hunter2" not in repr((raised.value, vars(raised.value), client))


def test_a_state_that_this_version_does_not_know_is_not_a_win(client, proxy):
    claim = {"id": "o1", "state": "gifted", "items": [], "created_at": "2026-11-11T00:00:00Z"}
    proxy.faults = [(200, {}, json.dumps({"results": [{"status": 201, "body": claim}]}).encode())] * 3
    sale = client.sale("newer")
    [ordered] = sale.claim_batch([{"id": "o1", "user": "u1", "items": BOTTLE}])
    for result in ordered, ordered.settle(), sale.claim("o1", user="u1", items=BOTTLE):
        assert isinstance(result, Unknown)
        assert (result.problem.code, result.problem.state) == ("unknown_state", "gifted")
    assert len(proxy.requests) == 3

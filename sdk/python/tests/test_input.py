"""What the client refuses before it sends anything, and how its values behave."""

import dataclasses
import pickle
from datetime import datetime
from decimal import Decimal
from types import MappingProxyType

import pytest
from support import BOTTLE, problem

from rushlane import Client, InvalidRequestError, NotFoundError, Refused, Unknown, Won


@pytest.mark.parametrize(
    "settings",
    [
        {"urls": []},
        {"urls": "localhost:8711"},
        {"urls": "http://localhost:port"},
        {"urls": "http://user:hunter2@localhost"},
        {"urls": "http://localhost?key=hunter2"},
        {"key": "hunter2\n"},
        {"key": ""},
        {"deadline": 0},
        {"deadline": float("nan")},
        {"max_pending": 0},
    ],
)
def test_bad_settings_are_refused_without_showing_a_secret(settings):
    with pytest.raises(ValueError) as raised:
        Client(**{"urls": "http://localhost", **settings})
    assert "hunter2" not in str(raised.value)


@pytest.mark.parametrize("id", ["", 7, None, "\ud800"])
def test_an_id_must_be_text(client, proxy, name, id):
    with pytest.raises(InvalidRequestError):
        client.sale(name).get_claim(id)
    assert proxy.requests == []


@pytest.mark.parametrize("value", [Decimal("NaN"), Decimal("-Infinity"), object(), "\ud800"])
def test_a_value_that_is_not_json_never_joins_a_batch(client, proxy, name, value):
    with pytest.raises(InvalidRequestError):
        client.sale(name).claim("o1", user="u1", items=BOTTLE, metadata={"value": value})
    assert proxy.requests == []


def test_the_server_refuses_other_mistakes(client, name):
    sale = client.sale(name)
    with pytest.raises(InvalidRequestError, match="colour"):
        sale.claim("o1", user="u1", items=BOTTLE, colour="red")
    with pytest.raises(InvalidRequestError):
        sale.claim("o1", user="u1", items=[{"sku": "moutai", "quantity": 1.0}])
    with pytest.raises(InvalidRequestError):
        sale.edit(version="*", ends_at=datetime.fromisoformat("2035-01-01T00:00:00"))
    # This must not become GET /v1/claims.
    with pytest.raises(InvalidRequestError):
        list(client.sale("..").claims())


def test_any_mapping_or_sequence_can_be_sent(client, name):
    class Text(str):
        pass

    metadata = MappingProxyType({"range": range(2), "text": Text("abc")})
    won = client.sale(name).claim("o1", user="u1", items=tuple(BOTTLE), metadata=metadata)
    assert won.value.metadata == {"range": [0, 1], "text": "abc"}


def test_results_are_frozen_and_are_not_booleans(client, proxy, name):
    sale = client.sale(name)
    proxy.faults = [problem(504, "outcome_unknown", retry_after=3600)]
    results = [
        sale.claim(f"o{quantity}", user="u1", items=[{"sku": "moutai", "quantity": quantity}])
        for quantity in (1, 2, 9_999)
    ]
    assert [type(result) for result in results] == [Unknown, Won, Refused]
    for result in results:
        with pytest.raises(TypeError, match="neither true nor false"):
            bool(result)
        with pytest.raises(dataclasses.FrozenInstanceError):
            result.problem = None


def test_an_error_can_be_sent_to_another_process(client, name):
    with pytest.raises(NotFoundError) as raised:
        client.sale(name).get_claim("o1")
    copy = pickle.loads(pickle.dumps(raised.value))
    assert (str(copy), copy.code, copy.status, copy.problem.id) == (str(raised.value), "not_found", 404, "o1")

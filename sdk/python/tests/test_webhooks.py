"""Webhook checks beyond the conformance cases, which use the real relay."""

import base64
import hmac
import time
from decimal import Decimal

import pytest

from rushlane import InvalidRequestError, SignatureError
from rushlane.webhooks import verify

KEY = b"k" * 32
SECRET = "whsec_" + base64.b64encode(KEY).decode()
OTHER_SECRET = "whsec_" + "A" * 32
EVENT = b'{"book":"sales/s","id":"e1","type":"claim.held","at":"2026-11-11T00:00:00Z","data":{"price":0.10}}'


def signed(body):
    now = str(int(time.time()))
    signature = base64.b64encode(hmac.digest(KEY, f"e1.{now}.".encode() + body, "sha256")).decode()
    return {"Webhook-Id": "e1", "Webhook-Timestamp": now, "Webhook-Signature": f"v2,x v1,{signature}"}


@pytest.mark.parametrize("secret", [SECRET, SECRET.rstrip("=") + "\n", [OTHER_SECRET, SECRET]])
def test_one_event_and_a_batch_both_give_a_list(secret):
    [event] = verify(secret, signed(EVENT), EVENT)
    assert (event.book, repr(event.data)) == ("sales/s", repr({"price": Decimal("0.10")}))
    batch = b'{"events":[%b,%b]}' % (EVENT, EVENT)
    assert verify(secret, signed(batch), batch.decode()) == [event, event]


@pytest.mark.parametrize("header", ["Webhook-Id", "Webhook-Timestamp", "Webhook-Signature"])
@pytest.mark.parametrize("value", ["", "v1,", "nan", "签名\udcff", "²", "9" * 5_000], ids=range(6))
def test_a_malformed_header_is_a_signature_error(header, value):
    with pytest.raises(SignatureError):
        verify(SECRET, {**signed(EVENT), header: value}, EVENT)


@pytest.mark.parametrize("secret", ["", "whsec_", "whsec_not base64!", []])
def test_a_malformed_secret_is_the_callers_mistake(secret):
    with pytest.raises(ValueError, match="secret"):
        verify(secret, signed(EVENT), EVENT)


def test_a_signed_body_must_hold_events():
    with pytest.raises(InvalidRequestError):
        verify(SECRET, signed(b"{}"), b"{}")

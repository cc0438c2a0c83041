"""Webhooks for the SDKs to verify. A real relay sends them."""

import base64
import hmac
import math
import secrets
import time
from contextlib import closing

from proxy import Proxy, Rule
from servers import Server, Servers

SECRETS = {name: secrets.token_bytes(32) for name in ("old", "new")}


def secret_text(name: str) -> str:
    return "whsec_" + base64.b64encode(SECRETS[name]).decode()


def receive(
    servers: Servers, server: Server, book: str, signed_with: list[str], batch: int | None
) -> tuple[dict[str, str], str]:
    """Returns the headers and the body of the first webhook about the book's claims."""
    with closing(Proxy([server])) as receiver:
        receiver.rules.append(Rule("answer", times=math.inf, body={}))
        relay = servers.start(
            *(servers.binary, "relay", book, "--store", server.store, "--types", "claim.*"),
            *("--name", secrets.token_hex(4)),
            *("--to", f"{receiver.urls[0]}/v1/hooks", "--secret", ",".join(map(secret_text, signed_with))),
            *(("--batch", str(batch)) if batch else ()),
        )
        first = relay.wait_for(lambda: receiver.requests)[0]
        relay.kill()
    return first.headers, first.body.decode()


def sign_again(headers: dict[str, str], body: str, secret: str, age_seconds: int) -> dict[str, str]:
    """The headers that the relay would have sent that long ago."""
    timestamp = str(int(time.time()) - age_seconds)
    digest = hmac.digest(SECRETS[secret], f"{headers['webhook-id']}.{timestamp}.{body}".encode(), "sha256")
    signature = "v1," + base64.b64encode(digest).decode()
    return {**headers, "webhook-timestamp": timestamp, "webhook-signature": signature}

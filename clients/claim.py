"""Claims one unit from Rushlane, and ends with a definite answer whatever fails on the way.

Usage: python3 claim.py URL SALE ORDER USER SKU [resumed]
RUSHLANE_KEY, if the server has keys, needs the scopes claim and settle.
"""

import json
import os
import random
import sys
import time
from http.client import HTTPException
from typing import Any
from urllib.error import HTTPError
from urllib.parse import quote
from urllib.request import Request, urlopen

ATTEMPTS = 20
TRY_AGAIN = {408, 429, 502, 503, 504}


def send(method: str, url: str, body: object) -> tuple[int, dict[str, Any], bool]:
    """Sends the same request until it is answered. Also says whether an attempt's fate is unknown."""
    headers = {"Content-Type": "application/json"}
    if key := os.environ.get("RUSHLANE_KEY"):
        headers["Authorization"] = f"Bearer {key}"
    request = Request(url, json.dumps(body).encode(), headers, method=method)
    in_doubt = False
    for attempt in range(ATTEMPTS):
        pause = random.uniform(0, min(2, 0.05 * 2**attempt))
        try:
            try:
                response = urlopen(request, timeout=5)
            except HTTPError as error:
                response = error
            with response:
                if response.status not in TRY_AGAIN:
                    return response.status, json.load(response), in_doubt
                # Rushlane's 503 did nothing, but a proxy's may have.
                in_doubt |= response.status != 429
                seconds = response.headers.get("Retry-After", "")
                pause += int(seconds) if seconds.isdigit() else 0
        except (OSError, HTTPException):
            in_doubt = True
        time.sleep(pause)
    raise TimeoutError("no answer yet: resume later, under the same order id")


def claim(server: str, sale: str, order: str, user: str, sku: str, resumed: bool) -> str:
    """Returns the claim's state, such as `confirmed`, or the refusal's code, such as `sold_out`.

    Pass `resumed` if an earlier call for this order may have ended without an answer.
    """
    # The order id names the claim, so it is made once, before the first attempt.
    url = f"{server}/v1/sales/{sale}/claims/{quote(order, safe='')}"
    status, answer, in_doubt = send("PUT", url, {"user": user, "items": [{"sku": sku}]})
    if status < 300:
        return str(answer["state"])
    if status != 409:
        raise ValueError(answer["detail"])
    if in_doubt or resumed:
        # A delayed attempt could still win. Releasing the id rules that out, or shows that it has.
        status, released, _ = send("POST", f"{url}/release", {})
        if status == 409:
            return str(released["state"])
        if status != 200:
            raise ValueError(released["detail"])
    return str(answer["code"])


if __name__ == "__main__":
    server, sale, order, user, sku, *rest = sys.argv[1:]
    print(claim(server, sale, order, user, sku, bool(rest)))

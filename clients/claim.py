"""Claims one unit from Rushlane, and retries after failures until it has a definite answer.

Usage: python3 claim.py URL SALE ORDER USER SKU [resumed]
If the server has API keys, set RUSHLANE_KEY to one with the scopes claim and settle.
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
    """Sends the same request until it is answered. Also says if an attempt's outcome is unknown."""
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
                # A 503 from Rushlane means that nothing was done, but one from a proxy may not.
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
    # The order id identifies the claim, so create it once, before the first attempt.
    url = f"{server}/v1/sales/{sale}/claims/{quote(order, safe='')}"
    status, answer, in_doubt = send("PUT", url, {"user": user, "items": [{"sku": sku}]})
    if status < 300:
        return str(answer["state"])
    if status != 409:
        raise ValueError(answer["detail"])
    if in_doubt or resumed:
        # An earlier attempt may be delayed and could still win. Releasing the id either
        # prevents that, or reveals that the attempt has won.
        status, released, _ = send("POST", f"{url}/release", {})
        if status == 409:
            return str(released["state"])
        if status != 200:
            raise ValueError(released["detail"])
    return str(answer["code"])


if __name__ == "__main__":
    server, sale, order, user, sku, *rest = sys.argv[1:]
    print(claim(server, sale, order, user, sku, bool(rest)))

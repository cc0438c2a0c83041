"""One HTTP exchange, with no retry and no redirect."""

import asyncio
import io
import time
from dataclasses import dataclass
from email.utils import parsedate_to_datetime

import aiohttp
from yarl import URL

from ._replies import Failure
from ._settings import Settings
from ._version import __version__

# This is shorter than an attempt, so that a host that never accepts the connection causes no doubt.
_CONNECT_SECONDS = 4
# aiohttp warns about a larger body, unless it can read it in pieces.
_LARGE_BODY_BYTES = 1 << 20
_NETWORK_ERRORS = (aiohttp.ClientError, OSError)


@dataclass(slots=True)
class Response:
    status: int
    body: bytes
    retry_after: float


class _NoRetry(Exception):
    """Wraps a network error, after which aiohttp would send a GET again by itself."""


class Http:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._session: aiohttp.ClientSession | None = None

    async def request(
        self,
        base_url: str,
        method: str,
        path: str,
        body: bytes,
        seconds: float,
        traceparent: str | None = None,
    ) -> Response | Failure:
        """Returns a failure if there is no complete response within `seconds`."""
        # `encoded` keeps the path as it is, even if a name in it is "..".
        url = URL(str(URL(base_url)).rstrip("/") + path, encoded=True)
        data = io.BytesIO(body) if len(body) > _LARGE_BODY_BYTES else body or None
        headers = {"traceparent": traceparent} if traceparent else None
        try:
            async with (
                asyncio.timeout(seconds),
                self._open().request(
                    method, url, data=data, headers=headers, allow_redirects=False
                ) as response,
            ):
                retry_after = _seconds_until(response.headers.get("Retry-After"))
                return Response(response.status, await response.read(), retry_after)
        except (_NoRetry, *_NETWORK_ERRORS) as error:
            cause = error.__cause__ if isinstance(error, _NoRetry) else error
            is_unsent = isinstance(cause, aiohttp.ClientConnectorError | aiohttp.ConnectionTimeoutError)
            # Only the text is kept, because aiohttp's exceptions refer to the request's headers.
            detail = f"no response from {base_url}: {str(cause) or type(cause).__name__}"
            return Failure("no_response", detail, in_doubt=not is_unsent)

    async def close(self) -> None:
        if self._session:
            await self._session.close()

    def _open(self) -> aiohttp.ClientSession:
        if self._session is None:
            headers = {"Content-Type": "application/json", "User-Agent": f"rushlane-python/{__version__}"}
            if self._settings.key:
                headers["Authorization"] = f"Bearer {self._settings.key}"
            self._session = aiohttp.ClientSession(
                connector=aiohttp.TCPConnector(limit=0, ssl=self._settings.ssl_context or True),
                headers=headers,
                timeout=aiohttp.ClientTimeout(connect=_CONNECT_SECONDS),
                cookie_jar=aiohttp.DummyCookieJar(),
                middlewares=[_without_retry],
            )
        return self._session


async def _without_retry(
    request: aiohttp.ClientRequest, send: aiohttp.ClientHandlerType
) -> aiohttp.ClientResponse:
    try:
        return await send(request)
    except _NETWORK_ERRORS as error:
        raise _NoRetry from error


def _seconds_until(retry_after: str | None) -> float:
    """Retry-After holds either seconds or a date."""
    if retry_after is None:
        return 0.0
    try:
        if retry_after.isdecimal():
            return float(retry_after)
        return parsedate_to_datetime(retry_after).timestamp() - time.time()
    except (ValueError, OverflowError):
        return 0.0

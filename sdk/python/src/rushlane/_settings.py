"""The client's settings, checked."""

import ssl
from collections.abc import Sequence
from urllib.parse import urlsplit

from ._trace import TraceSource


class Settings:
    def __init__(
        self,
        urls: str | Sequence[str],
        key: str | None,
        deadline: float,
        max_pending: int,
        ssl_context: ssl.SSLContext | None,
        trace_source: TraceSource | None,
    ) -> None:
        given = [urls] if isinstance(urls, str) else urls
        self.urls = tuple(dict.fromkeys(_base_url(url) for url in given))
        if not self.urls:
            raise ValueError("the client needs at least one base URL")
        if key is not None and not (key and key.isprintable()):
            raise ValueError("the API key is empty, or has a control character such as a newline")
        if not deadline > 0:
            raise ValueError("deadline must be a positive number of seconds")
        if max_pending < 1:
            raise ValueError("max_pending must be at least 1")
        if trace_source is not None and not callable(trace_source):
            raise ValueError("traceparent must be a function")
        self.trace_source = trace_source
        self.key, self.deadline, self.max_pending, self.ssl_context = key, deadline, max_pending, ssl_context


def _base_url(url: str) -> str:
    try:
        parts = urlsplit(url)
        is_valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        is_valid = False
    # The message leaves the URL out, because it may hold a password.
    if not is_valid or "@" in parts.netloc or any(character in url for character in "?# \t\r\n"):
        raise ValueError("a base URL must be http(s)://HOST[:PORT][/PREFIX], with no user or query")
    return url.rstrip("/")

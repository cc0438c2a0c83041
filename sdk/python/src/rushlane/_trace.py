"""W3C trace context: https://www.w3.org/TR/trace-context/"""

import logging
import re
from collections.abc import Callable

TraceSource = Callable[[], str | None]

# A value that matches needs no escapes in JSON or in a header.
_TRACEPARENT = re.compile("(?!ff)[0-9a-f]{2}-(?!0{32})[0-9a-f]{32}-(?!0{16})[0-9a-f]{16}-[0-9a-f]{2}")


def current_trace(source: TraceSource) -> str | None:
    """Tracing must never fail a call, so an error or a malformed value means no trace."""
    try:
        value = source()
    except Exception:
        logging.getLogger("rushlane").debug("The traceparent function failed", exc_info=True)
        return None
    return value if isinstance(value, str) and _TRACEPARENT.fullmatch(value) else None

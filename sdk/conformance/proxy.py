"""A loopback proxy that records requests, and applies the faults that a case asks for."""

import socket
import socketserver
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from http.client import HTTPException
from http.server import BaseHTTPRequestHandler
from typing import Any

from driver import PATIENCE_SECONDS
from servers import Response, Server
from traffic import Request, rendezvous_order
from values import dumps, loads, require

# What follows the port in each instance's base URL. SDKs must handle all three forms.
URL_ENDINGS = ["", "/", "/shop/rushlane"]
NOT_FORWARDED = {"host", "connection", "upgrade", "http2-settings", "content-length", "accept-encoding"}


@dataclass
class Rule:
    """A fault, and the requests that it applies to. cases.toml explains the fields."""

    action: str
    times: float = 1
    book: str | None = None
    call: str | None = None
    rank: int | None = None
    after_calls: int = 0
    ms: int = 0
    hang_up: bool = False
    status: int = 200
    code: str = ""
    retry_after: int | None = None
    body: Any = None

    def answer(self) -> Response:
        headers = {} if self.retry_after is None else {"retry-after": str(self.retry_after)}
        if isinstance(self.body, str):
            media_type, text = "text/html", self.body
        else:
            media_type = "application/problem+json" if self.body is None else "application/json"
            text = dumps(self.json())
        return Response(self.status, {"content-type": media_type, **headers}, text.encode())

    def json(self) -> Any:
        problem = {"status": self.status, "title": "Fault", "code": self.code, "detail": "from the proxy"}
        return problem if self.body is None else self.body


@dataclass
class Held:
    may_go: threading.Event = field(default_factory=threading.Event)
    has_gone: threading.Event = field(default_factory=threading.Event)
    response: Response | None = None


class Proxy:
    """Listens on one port for each server."""

    def __init__(self, servers: list[Server]) -> None:
        self.requests: list[Request] = []
        self.rules: list[Rule] = []
        self._servers = servers
        self._held: list[Held] = []
        self._calls = 0
        self._is_closed = False
        self._lock = threading.Lock()
        self._listeners = [_Listener(self, instance) for instance in range(len(servers))]
        self.urls = [f"http://127.0.0.1:{it.port}{URL_ENDINGS[it.instance]}" for it in self._listeners]

    def running_server(self) -> Server:
        return next(server for server in self._servers if server.process.is_running)

    def rank(self, request: Request, book: str) -> int:
        """0 if the request came to the book's first instance, 1 for its second, and so on."""
        return rendezvous_order(self.urls, book).index(request.instance)

    def refuse_connections(self, instance: int) -> None:
        self._listeners[instance].refuse()

    def heal(self) -> None:
        """Removes the rules that would apply forever."""
        with self._lock:
            self.rules = [rule for rule in self.rules if rule.times != float("inf")]

    def deliver(self) -> list[Response | None]:
        """Forwards the held requests one by one, oldest first."""
        with self._lock:
            waiting, self._held = self._held, []
        for held in waiting:
            held.may_go.set()
            require(held.has_gone.wait(PATIENCE_SECONDS), "the server did not answer a held request")
        return [held.response for held in waiting]

    def close(self) -> None:
        self._is_closed = True
        for listener in self._listeners:
            listener.refuse()
            listener.placeholder.close()
        self.deliver()

    def handle(self, request: Request, hang_up: Callable[[], None]) -> Response | None:
        """Returns the response to send, or None to close the connection without one."""
        held = Held()
        with self._lock:
            self.requests.append(request)
            self._calls += len(request.calls)
            rule = next((rule for rule in self.rules if self._applies(rule, request)), Rule("pass"))
            rule.times -= 1
            if rule.action == "hold":
                self._held.append(held)

        match rule.action:
            case "pass" | "delay":
                time.sleep(rule.ms / 1000)
                return self._forward(request)
            case "drop_request":
                return None
            case "drop_reply":
                self._forward(request)
                return None
            case "hold":
                if rule.hang_up:
                    hang_up()
                held.may_go.wait()
                held.response = self._forward(request)
                held.has_gone.set()
                return held.response
            case "answer":
                return rule.answer()
            case "answer_each_call":
                return _batch_response([{"status": rule.status, "body": rule.json()}] * len(request.calls))
            case "report_took_ms":
                response = self._forward(request)
                results = loads(response.body)["results"] if response else []
                return _batch_response([{**result, "took_ms": rule.ms} for result in results])
            case "kill_server":
                self._forward(request)
                self._servers[request.instance].kill()
                self.refuse_connections(request.instance)
                return None
        raise ValueError(f"the proxy has no action {rule.action}")

    def _applies(self, rule: Rule, request: Request) -> bool:
        if rule.times <= 0 or self._calls < rule.after_calls:
            return False
        return any(
            rule.book in (None, call.book)
            and rule.call in (None, call.summary)
            and (rule.rank is None or rule.rank == self.rank(request, call.book))
            for call in request.calls
        )

    def _forward(self, request: Request) -> Response | None:
        if self._is_closed:
            return None
        headers = {name: value for name, value in request.headers.items() if name not in NOT_FORWARDED}
        try:
            return self._servers[request.instance].send(request.method, request.path, headers, request.body)
        except (OSError, HTTPException):
            return None


def _batch_response(results: list[Any]) -> Response:
    return Rule("answer", body={"results": results}).answer()


def _hang_up(connection: socket.socket) -> None:
    with suppress(OSError):
        connection.shutdown(socket.SHUT_RDWR)


class _Listener(socketserver.ThreadingTCPServer):
    allow_reuse_address = True
    daemon_threads = True
    request_queue_size = 256

    def __init__(self, proxy: Proxy, instance: int) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.proxy, self.instance = proxy, instance
        self.port: int = self.socket.getsockname()[1]
        self.connections: list[socket.socket] = []
        self.placeholder = socket.socket()
        self.is_refusing = False
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def refuse(self) -> None:
        if self.is_refusing:
            return
        self.is_refusing = True
        self.shutdown()
        self.server_close()
        # A socket that is bound but not listening keeps other programs from being given the port.
        self.placeholder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        with suppress(OSError):
            self.placeholder.bind(("127.0.0.1", self.port))
        for connection in self.connections:
            _hang_up(connection)


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: _Listener

    def handle(self) -> None:
        self.server.connections.append(self.connection)
        # A client that gives up on a request closes its connection.
        with suppress(OSError):
            super().handle()

    def respond(self) -> None:
        prefix = URL_ENDINGS[self.server.instance].rstrip("/")
        length = int(self.headers.get("content-length", 0))
        body = self.rfile.read(length)
        if len(body) < length or self.server.is_refusing:
            self.close_connection = True
            return
        if "transfer-encoding" in self.headers:
            self.send_error(411)
            return
        # `self.path` would hide a double slash at the start.
        target = self.requestline.split()[1]
        if not target.startswith(f"{prefix}/v1/"):
            self.send_error(404)
            return
        headers = {name.lower(): value for name, value in self.headers.items()}
        request = Request(self.server.instance, self.command, target.removeprefix(prefix), headers, body)
        response = self.server.proxy.handle(request, lambda: _hang_up(self.connection))
        if response is None:
            self.close_connection = True
            return
        self.send_response_only(response.status)
        for name, value in response.headers.items():
            if name not in ("content-length", "transfer-encoding", "connection"):
                self.send_header(name, value)
        self.send_header("content-length", str(len(response.body)))
        self.end_headers()
        self.wfile.write(response.body)

    do_GET = do_PUT = do_POST = do_PATCH = respond

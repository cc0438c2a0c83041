"""The real servers that the cases share. Each starts when a case first needs it."""

import os
import re
import secrets
import shutil
import socket
import struct
import subprocess
import time
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass
from functools import cached_property
from http.client import HTTPConnection
from pathlib import Path
from typing import Any, TypeVar

from values import Failure, dumps, loads, require

# The API keys, by the name that cases use. The servers do not know the last one.
KEYS = {name: secrets.token_hex(16) for name in ("admin", "read", "wrong")}
STOCK_CONFIG = """
[[stocks]]
name = "products"
collection = "products"
records = "orders"
id_type = "string"
"""
NEW_CERTIFICATE = "req -x509 -nodes -days 2 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -config /dev/null"
CA_FLAGS = """-subj /CN=ca -keyout ca.key -out ca.pem
    -addext basicConstraints=critical,CA:TRUE -addext keyUsage=critical,keyCertSign"""
SERVER_CERTIFICATE_FLAGS = """-subj /CN=server -keyout server.key -out server.pem -CA ca.pem -CAkey ca.key
    -addext subjectAltName=IP:127.0.0.1 -addext extendedKeyUsage=serverAuth"""
START_SECONDS = 120
T = TypeVar("T")


class Missing(Exception):
    """A case needs a program that is not installed."""


@dataclass
class Response:
    status: int
    headers: dict[str, str]
    body: bytes


def _find(program: str) -> str:
    path = shutil.which(program)
    if path is None:
        raise Missing(f"{program} is not on PATH")
    return path


def _environment() -> dict[str, str]:
    """The developer's own settings must not point a test at a real store."""
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("RUSHLANE_")}
    return {**inherited, "RUSHLANE_KEYS": f"admin:admin:{KEYS['admin']},read:read:{KEYS['read']}"}


class Process:
    """A program that runs until it is killed, and logs into a file."""

    def __init__(self, command: list[str], folder: Path) -> None:
        self._name = Path(command[0]).name
        self._log = folder / f"{self._name}-{secrets.token_hex(4)}.log"
        with self._log.open("wb") as log:
            self._process = subprocess.Popen(
                command, cwd=folder, env=_environment(), stdin=subprocess.DEVNULL, stdout=log, stderr=log
            )

    @property
    def is_running(self) -> bool:
        return self._process.poll() is None

    def wait_for(self, find: Callable[[], T | None]) -> T:
        deadline = time.monotonic() + START_SECONDS
        while not (found := find()):
            if not self.is_running or time.monotonic() > deadline:
                raise Failure(f"{self._name} did not start: {self._log.read_text(errors='replace')[-1000:]}")
            time.sleep(0.02)
        return found

    def wait_for_log(self, pattern: str) -> re.Match[str]:
        return self.wait_for(lambda: re.search(pattern, self._log.read_text(errors="replace")))

    def kill(self) -> None:
        self._process.kill()
        self._process.wait()


class Server:
    """One `rushlane serve`."""

    def __init__(self, process: Process, store: str) -> None:
        self.process, self.store = process, store
        self.url, port = process.wait_for_log(r'"url":"(https?://127\.0\.0\.1:(\d+))"').groups()
        self._port = int(port)

    def kill(self) -> None:
        self.process.kill()

    def send(self, method: str, path: str, headers: dict[str, str], body: bytes) -> Response:
        with closing(HTTPConnection("127.0.0.1", self._port, timeout=START_SECONDS)) as connection:
            connection.request(method, path, body or None, headers)
            response = connection.getresponse()
            received = {name.lower(): value for name, value in response.getheaders()}
            return Response(response.status, received, response.read())

    def ask(self, method: str, path: str, body: Any = None) -> Any:
        """Sends a request of the runner's own. The JSON of an error has its `status`."""
        headers = {"authorization": f"Bearer {KEYS['admin']}", "content-type": "application/json"}
        return loads(self.send(method, path, headers, b"" if body is None else dumps(body).encode()).body)


class Servers:
    def __init__(self, binary: str, folder: Path) -> None:
        self.binary, self.folder = binary, folder
        self._processes: list[Process] = []
        self._on_mongodb: list[Server] = []

    def close(self) -> None:
        for process in self._processes:
            process.kill()

    def start(self, *command: str) -> Process:
        self._processes.append(Process(list(command), self.folder))
        return self._processes[-1]

    def run(self, *command: str) -> None:
        done = subprocess.run(
            command, cwd=self.folder, env=_environment(), capture_output=True, text=True, check=False
        )
        require(
            done.returncode == 0, f"{command[1]} exited with {done.returncode}: {done.stdout}{done.stderr}"
        )

    @cached_property
    def on_sqlite(self) -> Server:
        return self._serve(str(self.folder / "rushlane.db"))

    @cached_property
    def with_tls(self) -> Server:
        """Shares the store of `on_sqlite`. Its certificate is signed by ca.pem."""
        for flags in CA_FLAGS, SERVER_CERTIFICATE_FLAGS:
            self.run(_find("openssl"), *NEW_CERTIFICATE.split(), *flags.split())
        return self._serve(self.on_sqlite.store, "--tls-cert", "server.pem", "--tls-key", "server.key")

    def on_mongodb(self, count: int) -> list[Server]:
        """Instances that share a replica set. Those that an earlier case killed are replaced."""
        self._on_mongodb = [server for server in self._on_mongodb if server.process.is_running]
        (self.folder / "stocks.toml").write_text(STOCK_CONFIG)
        while len(self._on_mongodb) < count:
            self._on_mongodb.append(self._serve(self._mongodb_uri, "--config", "stocks.toml"))
        return self._on_mongodb[:count]

    def _serve(self, store: str, *flags: str) -> Server:
        common = ["--listen", "127.0.0.1:0", "--max-wait", "30s", "--store", store]
        return Server(self.start(self.binary, "serve", *common, *flags), store)

    @cached_property
    def _mongodb_uri(self) -> str:
        with socket.create_server(("127.0.0.1", 0)) as probe:
            port = probe.getsockname()[1]
        flags = f"--replSet rs0 --bind_ip 127.0.0.1 --port {port} --nounixsocket --wiredTigerCacheSizeGB 1"
        (self.folder / "mongodb").mkdir(exist_ok=True)
        mongod = self.start(_find("mongod"), "--dbpath", "mongodb", *flags.split())
        mongod.wait_for_log("Waiting for connections")
        with socket.create_connection(("127.0.0.1", port)) as connection:
            connection.sendall(_initiate_message())
            mongod.wait_for_log("(?i)transition to primary complete")
        return f"mongodb://127.0.0.1:{port}/shop?directConnection=true"


def _initiate_message() -> bytes:
    """`{replSetInitiate: {}, $db: "admin"}` as an OP_MSG. One fixed command is not worth a driver."""
    fields = b"\x03replSetInitiate\0\x05\0\0\0\0" + b"\x02$db\0\x06\0\0\0admin\0"
    document = struct.pack("<i", len(fields) + 5) + fields + b"\0"
    # The length, this message's id, the id that it answers, the opcode, flags and the section's kind.
    return struct.pack("<iiiiIB", len(document) + 21, 1, 0, 2013, 0, 0) + document

"""Real servers on loopback, which stop when their `Processes` is closed."""

import json
import os
import socket
import subprocess
import time
from collections.abc import Callable
from contextlib import suppress
from http.client import HTTPConnection
from pathlib import Path

WAIT_SECONDS = 90


class Failure(Exception):
    """A check did not pass."""


def free_port() -> int:
    with socket.socket() as listener:
        listener.bind(("127.0.0.1", 0))
        return int(listener.getsockname()[1])


def request(port: int, method: str, path: str, body: object = None, key: str = "") -> tuple[int, str]:
    headers = {"Content-Type": "application/json", **({"Authorization": f"Bearer {key}"} if key else {})}
    connection = HTTPConnection("127.0.0.1", port, timeout=30)
    try:
        connection.request(method, path, None if body is None else json.dumps(body), headers)
        response = connection.getresponse()
        return response.status, response.read().decode()
    finally:
        connection.close()


class Processes:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._running: dict[str, subprocess.Popen[bytes]] = {}

    def start(self, name: str, command: list[str], **variables: str) -> None:
        # The developer's own settings must not point a check at a real store.
        inherited = {key: value for key, value in os.environ.items() if not key.startswith("RUSHLANE_")}
        with (self.folder / f"{name}.log").open("wb") as log:
            self._running[name] = subprocess.Popen(
                command, cwd=self.folder, env=inherited | variables, stdout=log, stderr=log
            )

    def wait_until(self, what: str, is_done: Callable[[], bool]) -> None:
        deadline = time.monotonic() + WAIT_SECONDS
        while time.monotonic() < deadline:
            for name, process in self._running.items():
                if process.poll() is not None:
                    raise Failure(f"{name} exited:\n{(self.folder / f'{name}.log').read_text()[-2000:]}")
            with suppress(ConnectionError):
                if is_done():
                    return
            time.sleep(0.25)
        raise Failure(f"timed out waiting for {what}")

    def wait_for_route(self, port: int, path: str) -> None:
        self.wait_until(f"{path} on port {port}", lambda: request(port, "GET", path)[0] == 200)

    def close(self) -> None:
        for process in self._running.values():
            process.kill()
            process.wait()

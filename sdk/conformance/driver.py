"""Talks to a driver: a program that runs commands through one SDK. README.md has the protocol."""

import os
import signal
import subprocess
import threading
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from values import Failure, dumps, loads, require

SDKS = Path(__file__).resolve().parent.parent
DRIVERS = ["java-async", "java-blocking", "node", "python-asyncio", "python-sync"]
# No case measures speed. This only turns a hang into a failure.
PATIENCE_SECONDS = 60


@dataclass
class Command:
    n: int
    answer: Future[dict[str, Any]] = field(default_factory=Future)

    def reply(self) -> dict[str, Any]:
        try:
            return self.answer.result(PATIENCE_SECONDS)
        except TimeoutError:
            raise Failure(f"the driver gave no reply within {PATIENCE_SECONDS} s") from None


class Driver:
    def __init__(self, name: str) -> None:
        language, *variant = name.split("-")
        self._process = subprocess.Popen(
            [str(SDKS / language / "scripts/driver"), *variant],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            start_new_session=True,
        )
        assert self._process.stdin and self._process.stdout
        self._stdin, self._stdout = self._process.stdin, self._process.stdout
        self._lock = threading.Lock()
        self._pending: dict[int, Command] = {}
        self._sent = 0
        self._fault: str | None = None
        threading.Thread(target=self._read_replies, daemon=True).start()

    @property
    def is_idle(self) -> bool:
        return not self._pending and self._fault is None

    def send(self, op: str, **fields: Any) -> Command:
        with self._lock:
            if self._fault:
                raise Failure(self._fault)
            self._sent += 1
            command = self._pending[self._sent] = Command(self._sent)
        self._stdin.write(dumps({"n": command.n, "op": op, **fields}).encode() + b"\n")
        self._stdin.flush()
        return command

    def finish(self) -> None:
        """Ends the input. The driver must then close its client and exit."""
        self._stdin.close()
        try:
            status = self._process.wait(PATIENCE_SECONDS)
        except subprocess.TimeoutExpired:
            raise Failure("the driver is still running") from None
        require(status == 0, f"the driver exited with {status}")

    def kill(self) -> None:
        self._fault = "the driver was killed"
        if self._process.poll() is None:
            # The driver may be a shell script that has started the real program.
            os.killpg(self._process.pid, signal.SIGKILL)
            self._process.wait()
        with suppress(OSError):
            self._stdin.close()

    def _read_replies(self) -> None:
        fault = "the driver has exited; `scripts/check --build` builds it"
        for line in self._stdout:
            try:
                reply = loads(line)
                with self._lock:
                    command = self._pending.pop(reply["n"])
            except (ValueError, KeyError, TypeError):
                fault = f"the driver wrote a line that answers no command: {line[:300]!r}"
                break
            command.answer.set_result(reply)
        with self._lock:
            self._fault = fault
            for command in self._pending.values():
                command.answer.set_exception(Failure(fault))

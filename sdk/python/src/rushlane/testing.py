"""Runs a real Rushlane server for your tests."""

import json
import os
import shutil
import subprocess
import tempfile
import threading
from collections import deque
from pathlib import Path
from typing import IO, Self

__all__ = ["Server", "StartError"]

_STOP_SECONDS = 10


class StartError(RuntimeError):
    """The server could not be started."""


class Server:
    """Starts `rushlane serve` on a free port and a temporary store. Close it, or use `with`.

    The binary is the one that RUSHLANE_BINARY names, or else `rushlane` on PATH. Other RUSHLANE_*
    variables are ignored. `arguments` are further flags, `config` is the text of a config file, and
    `timeout` is the number of seconds that the start may take.
    """

    url: str

    def __init__(self, *arguments: str, config: str | None = None, timeout: float = 30) -> None:
        name = os.environ.get("RUSHLANE_BINARY") or "rushlane"
        binary = shutil.which(name)
        if binary is None:
            raise StartError(f"cannot find the program {name}: put rushlane on PATH, or set RUSHLANE_BINARY")
        self._folder = tempfile.TemporaryDirectory(prefix="rushlane-")
        folder = Path(self._folder.name)
        command = [binary, "serve", "--listen", "127.0.0.1:0", "--store", str(folder / "rushlane.db")]
        if config is not None:
            (folder / "rushlane.toml").write_text(config, encoding="utf-8")
            command += ["--config", str(folder / "rushlane.toml")]
        try:
            self._process = subprocess.Popen(
                [*command, *arguments],
                env={name: value for name, value in os.environ.items() if not name.startswith("RUSHLANE_")},
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.PIPE,
                encoding="utf-8",
                errors="replace",
            )
        except OSError as error:
            self._folder.cleanup()
            raise StartError(f"cannot run {binary}: {error}") from error
        self.url = ""
        self._last_lines: deque[str] = deque(maxlen=20)
        self._started_or_ended = threading.Event()
        self._reader = threading.Thread(target=self._read_log, args=[self._process.stderr], daemon=True)
        self._reader.start()
        try:
            is_in_time = self._started_or_ended.wait(timeout)
        finally:
            if not (is_listening := bool(self.url)):
                self.close()
        if not is_listening:
            cause = "ended before it listened" if is_in_time else f"did not listen within {timeout} s"
            raise StartError(f"{binary} {cause}:\n{''.join(self._last_lines)}")

    def close(self) -> None:
        """Stops the server, and deletes its store."""
        self._process.terminate()
        try:
            self._process.wait(_STOP_SECONDS)
        except subprocess.TimeoutExpired:
            self._process.kill()
        self._reader.join(_STOP_SECONDS)
        self._process.wait()
        self._folder.cleanup()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _read_log(self, log: IO[str]) -> None:
        # The log is read to its end, because the server would block on a full pipe.
        with log:
            for line in log:
                self._last_lines.append(line)
                if not self.url and (url := _listening_url(line)):
                    self.url = url
                    self._started_or_ended.set()
        self._started_or_ended.set()


def _listening_url(line: str) -> str | None:
    try:
        entry = json.loads(line)
    except ValueError:
        return None
    return entry.get("url") if isinstance(entry, dict) and entry.get("message") == "listening" else None

"""What the packages are made from: the binary, its version, and the files that it generates."""

import os
import re
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

from target import Target, Unsuitable, target_of

ROOT = Path(__file__).resolve().parent.parent
# The SDKs are named rushlane on both PyPI and npm.
PACKAGE_NAME = "rushlane-cli"
SUMMARY = "Flash sales and wallets on MongoDB that never oversell"
# Each of pip, npm and dpkg has a way to write these versions, and sorts them alike.
VERSION = re.compile(r"rushlane (\d+\.\d+\.\d+(?:-(?:alpha|beta|rc)\.\d+)?)\s")


@dataclass(frozen=True)
class File:
    content: bytes
    mode: int = 0o644

    @staticmethod
    def at(path: str, mode: int = 0o644) -> "File":
        """Reads a file of the repository."""
        return File((ROOT / path).read_bytes(), mode)


@dataclass(frozen=True)
class Release:
    version: str
    target: Target
    binary: File
    # By the shell's name, and by the page's file name.
    completions: dict[str, File]
    man_pages: dict[str, File]
    is_fast: bool

    @staticmethod
    def of(original: Path, scratch: Path, *, is_fast: bool) -> "Release":
        target = target_of(original)
        binary = Path(shutil.copy(original, scratch / "rushlane"))
        if target.system == "linux":
            subprocess.run(["strip", binary], check=True)
        version = VERSION.match(_output(binary, "--version").decode())
        if version is None:
            raise Unsuitable(f"{original} --version does not print a version such as rushlane 1.2.3-rc.1")
        content = binary.read_bytes()
        if b"librdkafka" not in content:
            raise Unsuitable("every package includes Kafka; build the binary with --features kafka")
        _output(binary, "man", "--dir", str(scratch))
        return Release(
            version=version[1],
            target=target,
            binary=File(content, 0o755),
            completions={it: File(_output(binary, "completions", it)) for it in ("bash", "fish", "zsh")},
            man_pages={page.name: File(page.read_bytes()) for page in sorted(scratch.glob("*.1"))},
            is_fast=is_fast,
        )

    @property
    def compression_level(self) -> int:
        return 1 if self.is_fast else 9


def _output(binary: Path, *arguments: str) -> bytes:
    # Help texts show the values of variables, and the builder's must not reach a man page.
    environment = {name: value for name, value in os.environ.items() if not name.startswith("RUSHLANE_")}
    return subprocess.check_output([binary, *arguments], env=environment)

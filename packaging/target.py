"""The systems that a binary runs on. They are read from the file, so that no package promises more."""

import os
import re
import struct
import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

ELF_MAGIC = b"\x7fELF"
ELF_MACHINES = {62: "x86_64", 183: "aarch64"}
# Every glibc system has these, so the packages need not carry them or depend on more.
LINUX_LIBRARIES = re.compile(r"(libc|libm|libdl|libpthread|librt|libutil|libgcc_s|ld-linux[\w-]*)\.so\.\d+")

MACH_O_MAGIC = b"\xcf\xfa\xed\xfe"
MACH_O_MACHINES = {0x0100_0007: "x86_64", 0x0100_000C: "aarch64"}
MACH_O_HEADER_BYTES = 32
LC_LOAD_DYLIB = 0x0C
# Where the oldest macOS is, within LC_VERSION_MIN_MACOSX and within LC_BUILD_VERSION.
MACOS_VERSION_OFFSETS = {0x24: 8, 0x32: 12}


class Unsuitable(Exception):
    """The binary cannot be packaged."""


@dataclass(frozen=True)
class Target:
    system: Literal["linux", "macos"]
    machine: str
    # The oldest glibc or macOS that can run the binary.
    oldest: tuple[int, int]

    @property
    def oldest_version(self) -> str:
        return "{}.{}".format(*self.oldest)


def target_of(binary: Path) -> Target:
    content = binary.read_bytes()
    if content.startswith(ELF_MAGIC):
        return _linux(binary, content)
    if content.startswith(MACH_O_MAGIC):
        return _macos(content)
    raise Unsuitable(f"{binary} is not a binary for Linux or macOS")


def _linux(binary: Path, content: bytes) -> Target:
    machine = _machine(ELF_MACHINES, struct.unpack_from("<H", content, 18)[0])
    command = ["readelf", "--wide", "--dynamic", "--version-info", str(binary)]
    report = subprocess.check_output(command, text=True, env={**os.environ, "LC_ALL": "C"})
    libraries = re.findall(r"\(NEEDED\).*\[(.+)\]", report)
    _refuse_libraries([name for name in libraries if not LINUX_LIBRARIES.fullmatch(name)])
    versions = [(int(major), int(minor)) for major, minor in re.findall(r"Name: GLIBC_(\d+)\.(\d+)", report)]
    if "GLIBC_ABI_DT_RELR" in report:
        versions.append((2, 36))
    if not versions:
        raise Unsuitable("the binary does not use glibc")
    return Target("linux", machine, max(versions))


def _macos(content: bytes) -> Target:
    def word(offset: int) -> int:
        return int.from_bytes(content[offset : offset + 4], "little")

    libraries, oldest, start = [], None, MACH_O_HEADER_BYTES
    for _ in range(word(16)):
        command, end = word(start), start + word(start + 4)
        if command == LC_LOAD_DYLIB:
            libraries.append(content[start + word(start + 8) : end].rstrip(b"\0").decode())
        elif command in MACOS_VERSION_OFFSETS:
            version = word(start + MACOS_VERSION_OFFSETS[command])
            oldest = (version >> 16, version >> 8 & 0xFF)
        start = end
    _refuse_libraries([name for name in libraries if not name.startswith(("/usr/lib/", "/System/"))])
    if oldest is None:
        raise Unsuitable("the binary does not say which macOS it needs")
    return Target("macos", _machine(MACH_O_MACHINES, word(4)), oldest)


def _machine(known: dict[int, str], code: int) -> str:
    if code not in known:
        raise Unsuitable("the binary is for neither x86-64 nor 64-bit Arm")
    return known[code]


def _refuse_libraries(names: list[str]) -> None:
    if names:
        raise Unsuitable(f"the binary needs {', '.join(names)}, which a user's system may lack")

"""The Python wheel. It has no Python code: the installer puts the binary itself on PATH."""

import base64
import hashlib
from pathlib import Path

from archives import write_zip
from release import PACKAGE_NAME, SUMMARY, File, Release
from target import Target

# pip knows no manylinux tag older than this on Arm.
OLDEST_MANYLINUX = (2, 17)


def platform_tag(target: Target) -> str:
    if target.system == "linux":
        return "manylinux_{}_{}_{}".format(*max(target.oldest, OLDEST_MANYLINUX), target.machine)
    major, minor = target.oldest
    if major >= 11 and minor > 0:
        # From macOS 11 on, pip accepts only tags of whole versions.
        major, minor = major + 1, 0
    return f"macosx_{major}_{minor}_{target.machine.replace('aarch64', 'arm64')}"


def python_version(version: str) -> str:
    return version.replace("-alpha.", "a").replace("-beta.", "b").replace("-rc.", "rc")


def build(release: Release, output: Path) -> Path:
    version, tag = python_version(release.version), f"py3-none-{platform_tag(release.target)}"
    stem = f"{PACKAGE_NAME.replace('-', '_')}-{version}"
    metadata = f"""\
Metadata-Version: 2.4
Name: {PACKAGE_NAME}
Version: {version}
Summary: {SUMMARY}
License-Expression: MIT
License-File: LICENSE
Description-Content-Type: text/markdown

"""
    wheel = f"Wheel-Version: 1.0\nGenerator: build-release\nRoot-Is-Purelib: false\nTag: {tag}\n"
    files = {
        f"{stem}.data/scripts/rushlane": release.binary,
        f"{stem}.dist-info/METADATA": File(metadata.encode() + File.at("packaging/description.md").content),
        f"{stem}.dist-info/WHEEL": File(wheel.encode()),
        f"{stem}.dist-info/licenses/LICENSE": File.at("LICENSE"),
    }
    record = f"{stem}.dist-info/RECORD"
    lines = [f"{name},sha256={_digest(file)},{len(file.content)}\n" for name, file in files.items()]
    files[record] = File("".join([*lines, f"{record},,\n"]).encode())
    return write_zip(output / f"{stem}-{tag}.whl", files, release.compression_level)


def _digest(file: File) -> str:
    return base64.urlsafe_b64encode(hashlib.sha256(file.content).digest()).decode().rstrip("=")

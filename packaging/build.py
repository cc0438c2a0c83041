"""Builds this platform's packages of the rushlane binary, and a file with their checksums."""

import argparse
import hashlib
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import debian_package
import npm_packages
import python_wheel
import tarball
from release import ROOT, Release
from target import Unsuitable

TARGET_FOLDER = ROOT / os.environ.get("CARGO_TARGET_DIR", "target")


def compile_binary() -> Path:
    if shutil.which("cargo") is None:
        raise Unsuitable("cargo is not on PATH; install Rust, or give --binary")
    command = ["cargo", "build", "--release", "--locked", "-p", "rushlane-cli", "--features", "kafka"]
    subprocess.run(command, cwd=ROOT, check=True)
    return TARGET_FOLDER / "release" / "rushlane"


def build_packages(release: Release, output: Path) -> list[Path]:
    packages = [tarball.build(release, output), python_wheel.build(release, output)]
    packages += npm_packages.build(release, output)
    if release.target.system == "linux":
        if shutil.which("dpkg-deb"):
            packages.append(debian_package.build(release, output))
        else:
            print("Skipped the Debian package, because dpkg-deb is not on PATH.", file=sys.stderr)
    return packages


def write_checksums(packages: list[Path], path: Path) -> Path:
    path.write_text("".join(f"{hashlib.sha256(it.read_bytes()).hexdigest()}  {it.name}\n" for it in packages))
    return path


def main() -> None:
    parser = argparse.ArgumentParser(prog="scripts/build-release", description=__doc__)
    parser.add_argument("--binary", type=Path, help="package this file instead of building one with cargo")
    parser.add_argument("--output", type=Path, default=ROOT / "target/dist", help="default: target/dist")
    parser.add_argument("--fast", action="store_true", help="compress less, to save time")
    args = parser.parse_args()
    try:
        with tempfile.TemporaryDirectory() as scratch:
            release = Release.of(args.binary or compile_binary(), Path(scratch), is_fast=args.fast)
            args.output.mkdir(parents=True, exist_ok=True)
            packages = build_packages(release, args.output)
        print(*packages, write_checksums(packages, args.output / "SHA256SUMS"), sep="\n")
    except (Unsuitable, OSError, subprocess.CalledProcessError) as error:
        sys.exit(f"error: {error}")


if __name__ == "__main__":
    main()

"""The npm packages: one with this platform's binary, and a launcher that picks the platform's package."""

import json
from pathlib import Path

from archives import write_tar
from release import PACKAGE_NAME, SUMMARY, File, Release

# Node's names for them.
SYSTEMS = {"linux": "linux", "macos": "darwin"}
MACHINES = {"x86_64": "x64", "aarch64": "arm64"}


def build(release: Release, output: Path) -> list[Path]:
    def write(name: str, program_path: str, program: File, fields: dict[str, object]) -> Path:
        manifest = {
            "name": name,
            "version": release.version,
            "description": SUMMARY,
            "license": "MIT",
            "bin": {"rushlane": program_path},
            **fields,
        }
        files = {
            "package.json": File(json.dumps(manifest, indent=2).encode() + b"\n"),
            "README.md": File.at("packaging/description.md"),
            "LICENSE": File.at("LICENSE"),
            program_path: program,
        }
        path = output / f"{name}-{release.version}.tgz"
        return write_tar(path, "package", files, release.compression_level)

    system, machine = SYSTEMS[release.target.system], MACHINES[release.target.machine]
    # Yarn would otherwise keep the binary in a zip file, where it cannot be run.
    platform: dict[str, object] = {"os": [system], "cpu": [machine], "preferUnplugged": True}
    if system == "linux":
        platform["libc"] = ["glibc"]
    names = [f"{PACKAGE_NAME}-{os}-{cpu}" for os in SYSTEMS.values() for cpu in MACHINES.values()]
    launcher: dict[str, object] = {
        "engines": {"node": ">=18"},
        "optionalDependencies": dict.fromkeys(names, release.version),
    }
    return [
        write(f"{PACKAGE_NAME}-{system}-{machine}", "bin/rushlane", release.binary, platform),
        write(PACKAGE_NAME, "launcher.mjs", File.at("packaging/npm/launcher.mjs", 0o755), launcher),
    ]

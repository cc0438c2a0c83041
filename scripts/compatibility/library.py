"""Compares what the `rushlane` crate exports in two source trees."""

import json
import os
import shutil
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

from . import release, rustdoc
from .rustdoc import Json

LIBRARY = "rushlane"


@dataclass
class Interface:
    document: Json
    features: dict[str, list[str]]


def breaks(released: Path, current: Path) -> list[str]:
    target = Path(metadata(current)["target_directory"])
    return compare(describe(released, target, is_copy=True), describe(current, target))


def compare(old: Interface, new: Interface) -> list[str]:
    # cargo-semver-checks sees neither features nor other projects' items in rustdoc's output.
    exports = set(rustdoc.foreign_exports(old.document)) - set(rustdoc.foreign_exports(new.document))
    defaults = set(old.features.get("default", [])) - set(new.features.get("default", []))
    return [
        *(f"the re-export {path} is removed" for path in sorted(exports)),
        *(f"the feature {name} is removed" for name in sorted(old.features.keys() - new.features.keys())),
        *(f"the feature {name} is not on by default" for name in sorted(defaults)),
        *semver_checks(old.document, new.document),
    ]


def metadata(tree: Path) -> Json:
    command = ["cargo", "metadata", "--no-deps", "--format-version", "1"]
    return dict(json.loads(subprocess.check_output(command, cwd=tree)))


def describe(tree: Path, target: Path, is_copy: bool = False) -> Interface:
    """Documents the library and the crates of the workspace that it depends on."""
    packages = {package["name"]: package for package in metadata(tree)["packages"]}
    names = [LIBRARY]
    for name in names:
        dependencies = (it["name"] for it in packages[name]["dependencies"] if it["kind"] is None)
        names += [it for it in dependencies if it in packages and it not in names]
    outputs = [target / "doc" / f"{name.replace('-', '_')}.json" for name in names]
    for output in outputs:
        # cargo runs rustdoc only if the crate's HTML is missing or out of date.
        shutil.rmtree(output.with_suffix(""), ignore_errors=True)
        output.unlink(missing_ok=True)

    variables = {"CARGO_TARGET_DIR": str(target), "RUSTDOC": str(Path(__file__).with_name("rustdoc-json"))}
    if is_copy:
        # Without this, cargo would confuse the two trees' crates. It caches a wrapper's output
        # separately.
        variables["RUSTC_WORKSPACE_WRAPPER"] = "env"
    # With the whole workspace, the dependencies have the features that clippy has checked them with.
    command = ["cargo", "doc", "--quiet", "--locked", "--workspace", "--lib", "--no-deps"]
    subprocess.run(command, cwd=tree, env=os.environ | variables, check=True)
    documents = [json.loads(output.read_bytes()) for output in outputs]
    return Interface(rustdoc.merge(documents), packages[LIBRARY]["features"])


def semver_checks(old: Json, new: Json) -> list[str]:
    tool = subprocess.check_output([release.ROOT / "scripts/find-semver-checks"], text=True).strip()
    # Checking it as a minor release lets additions pass and breaks fail, whatever the version
    # numbers are.
    command = [tool, "semver-checks", "--release-type", "minor", "--color", "never"]
    with tempfile.TemporaryDirectory() as folder:
        for side, document in (("baseline", old), ("current", new)):
            path = Path(folder, f"{side}.json")
            path.write_text(json.dumps(document))
            command += [f"--{side}-rustdoc", str(path)]
        ran = subprocess.run(command, capture_output=True, text=True, check=False)
    return (
        [] if ran.returncode == 0 else [*(ran.stdout + ran.stderr).splitlines(), "cargo-semver-checks failed"]
    )

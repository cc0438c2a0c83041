"""Finds removed environment variables, including those without a flag, such as RUSHLANE_LOG."""

import re
import tomllib
from pathlib import Path


def breaks(released: Path, current: Path) -> list[str]:
    return [f"{name} is not read any more" for name in sorted(named_in(released) - named_in(current))]


def named_in(tree: Path) -> set[str]:
    """The variables that the source of the published crates names."""
    names: set[str] = set()
    for manifest in tree.glob("crates/*/Cargo.toml"):
        if tomllib.loads(manifest.read_text())["package"].get("publish", True):
            for source in manifest.parent.glob("src/**/*.rs"):
                names.update(re.findall(r'"(RUSHLANE_[A-Z_]+)"', source.read_text()))
    return names

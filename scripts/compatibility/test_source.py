"""Plants changes in a small workspace that re-exports its types as the real one does."""

import subprocess
import tempfile
import unittest
from pathlib import Path

from . import library, variables

CORE = """
mod views {
    #[derive(Clone)] #[non_exhaustive] pub struct Claim { pub id: String, pub user: String }
    impl Claim { pub fn is_held(&self) -> bool { true } }
    #[non_exhaustive] pub enum State { Held, Confirmed }
}
pub use views::{Claim, State};
pub trait Store { fn append(&self); }
const LOG: &str = "RUSHLANE_LOG";
"""
COLLECTIONS = "pub struct Stock; impl Stock { pub fn take(&self) {} }"
EXPORTS = "pub mod sale { pub use rushlane_core::{Claim, State}; } pub use std::time::Duration;"
FEATURES = '[features]\ndefault = ["sqlite"]\nsqlite = []\n'


class SourceTest(unittest.TestCase):
    def setUp(self) -> None:
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.released = self.workspace(
            "released", FEATURES, f"{EXPORTS} pub mod collections {{ {COLLECTIONS} }}", core=CORE
        )

    def workspace(self, name: str, features: str, source: str, **internal: str) -> Path:
        """Writes the crate `rushlane` from `source`, and an internal crate for each further one."""
        tree = self.folder / name
        paths = "".join(f'rushlane-{it}.path = "../rushlane-{it}"\n' for it in internal)
        crates = {f"rushlane-{it}": ("", text) for it, text in internal.items()}
        crates["rushlane"] = (f"{features}[dependencies]\n{paths}", source)
        for crate, (tables, text) in crates.items():
            (tree / "crates" / crate / "src").mkdir(parents=True)
            package = f'[package]\nname = "{crate}"\nversion = "0.1.0"\nedition = "2024"\n'
            (tree / "crates" / crate / "Cargo.toml").write_text(package + tables)
            (tree / "crates" / crate / "src/lib.rs").write_text(f"#![allow(unused)]\n{text}")
        (tree / "Cargo.toml").write_text('[workspace]\nmembers = ["crates/*"]\nresolver = "3"\n')
        subprocess.run(["cargo", "generate-lockfile", "--quiet", "--offline"], cwd=tree, check=True)
        return tree

    def breaks(self, current: Path) -> list[str]:
        target = self.folder / "target"
        old, new = library.describe(self.released, target, is_copy=True), library.describe(current, target)
        return library.compare(old, new) + variables.breaks(self.released, current)

    def test_additions_internal_changes_and_a_move_to_another_crate_pass(self) -> None:
        core = CORE.replace("fn append", "fn insert").replace("Confirmed", "Confirmed, Expired")
        source = f"{EXPORTS} pub use rushlane_collections as collections;"
        current = self.workspace(
            "current", FEATURES, source, core=core.replace("views", "answers"), collections=COLLECTIONS
        )
        self.assertEqual(self.breaks(current), [])

    def test_removals_from_re_exported_types_are_found(self) -> None:
        core = CORE
        for part in ("#[derive(Clone)]", ", pub user: String", ", Confirmed", "RUSHLANE_LOG"):
            core = core.replace(part, "")
        source = EXPORTS.replace("pub use std", "use std") + "pub use rushlane_collections as collections;"
        collections = COLLECTIONS.replace("fn take", "fn get")
        current = self.workspace(
            "current", "", source, core=core.replace("pub fn is_held", "fn is_held"), collections=collections
        )
        found = "\n".join(self.breaks(current))
        for finding in (
            "Claim::is_held",
            "field user of struct Claim",
            "variant State::Confirmed",
            "Claim no longer derives Clone",
            "Stock::take",
            "the re-export rushlane::Duration is removed",
            "the feature sqlite is removed",
            "the feature sqlite is not on by default",
            "RUSHLANE_LOG is not read any more",
        ):
            self.assertIn(finding, found)

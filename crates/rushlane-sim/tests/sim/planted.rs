//! Plants one bug at a time in a copy of the real engine, and runs the simulator on it.

use std::fs;
use std::path::Path;
use std::process::Command;

struct Bug {
    name: &'static str,
    file: &'static str,
    right: &'static str,
    wrong: &'static str,
}

const BUGS: &[Bug] = &[
    Bug {
        name: "1: a duplicate key is taken for proof of durability",
        file: "rushlane-engine/src/journal.rs",
        right: "match entries.first() {",
        wrong: "match entries.first() { None => Ok(Outcome::Mine),",
    },
    Bug {
        name: "1: a refusal is answered without confirming the head",
        file: "rushlane-engine/src/lane/batch.rs",
        right: "is_current = is_current || self.confirm_head().await?;",
        wrong: "is_current = true;",
    },
    Bug {
        name: "1: a request that was sent is told that it did nothing",
        file: "rushlane-engine/src/lane/callers.rs",
        right: "{ Error::OutcomeUnknown }",
        wrong: "{ Error::Overloaded }",
    },
    Bug {
        name: "1: an entry that lost its place stays in the cache",
        file: "rushlane-engine/src/lane/batch.rs",
        right: "self.cache.retract();",
        wrong: "",
    },
    Bug {
        name: "2: a rival's entry is taken for one's own",
        file: "rushlane-engine/src/journal.rs",
        right: "first.link == entry.link",
        wrong: "first.link.n == entry.link.n",
    },
    Bug {
        name: "4: the watermark rises before the records are saved",
        file: "rushlane-engine/src/lane/checkpoint.rs",
        right: "let write = async {",
        wrong: "let write = async { store.raise_watermark(round.through).await?;",
    },
    Bug {
        name: "5: a record that changed again is unpinned with its older entry",
        file: "rushlane-engine/src/cache/pins.rs",
        right: "if newest == own {",
        wrong: "if true {",
    },
    Bug {
        name: "6: a cold filter says that a key is new",
        file: "rushlane-engine/src/cache/mod.rs",
        right: "self.filter_is_complete && !self.filter.may_contain(kind, key)",
        wrong: "(self.filter_is_complete || !kind.resident) && !self.filter.may_contain(kind, key)",
    },
    Bug {
        name: "7: a list misses what is not checkpointed",
        file: "rushlane-engine/src/lanes.rs",
        right: "records.extend(stored.await?);",
        wrong: "records = stored.await?;",
    },
    Bug {
        name: "7: a reader of events skips the rest of its cursor's entry",
        file: "rushlane-engine/src/feed/mod.rs",
        right: "&all[cursor.index + 1..]",
        wrong: "&all[..0]",
    },
    Bug {
        name: "8: a confirm does not notice that the hold has run out",
        file: "rushlane-core/src/sale/settling.rs",
        right: "let row = self.current_claim(source, id, now)?;",
        wrong: r#"let row = self.claims.require(source, "claim", id)?;"#,
    },
    Bug {
        name: "8: a wallet spends what it has on hold",
        file: "rushlane-core/src/ledger/accounts.rs",
        right: "let available = from.available();",
        wrong: "let available = from.balance;",
    },
    Bug {
        name: "9: a lane ignores the time of its rivals' entries",
        file: "rushlane-engine/src/lane/following.rs",
        right: "self.time = self.time.max(entry.at);",
        wrong: "",
    },
    Bug {
        name: "10: writes go on at the bound of the lag",
        file: "rushlane-engine/src/lane/batch.rs",
        right: "let mut is_admitted = false;",
        wrong: "let mut is_admitted = true;",
    },
];

fn copy(from: &Path, to: &Path) {
    if from.is_dir() {
        fs::create_dir_all(to).unwrap();
        for child in fs::read_dir(from).unwrap().map(Result::unwrap) {
            copy(&child.path(), &to.join(child.file_name()));
        }
    } else {
        fs::write(to, fs::read(from).unwrap()).unwrap();
    }
}

#[test]
#[ignore = "rebuilds the engine for each bug: run scripts/test"]
fn every_planted_bug_is_caught() {
    let (root, workspace) =
        (Path::new(env!("CARGO_MANIFEST_DIR")).join("../.."), tempfile::tempdir().unwrap());
    for part in ["Cargo.toml", "Cargo.lock", "crates"] {
        copy(&root.join(part), &workspace.path().join(part));
    }
    for Bug { name, file, right, wrong } in BUGS {
        let path = workspace.path().join("crates").join(file);
        let source = fs::read_to_string(&path).unwrap();
        assert_eq!(source.matches(right).count(), 1, "{name}: the code has moved");
        fs::write(&path, source.replace(right, wrong)).unwrap();
        let mut simulate = Command::new(env!("CARGO"));
        simulate.args([
            "run",
            "--quiet",
            "--offline",
            "-p",
            "rushlane-sim",
            "--",
            "--seeds",
            "300",
        ]);
        simulate.env("CARGO_INCREMENTAL", "1");
        simulate.env("CARGO_TARGET_DIR", Path::new(env!("CARGO_TARGET_TMPDIR")).join("planted"));
        let output =
            simulate.env("RUSTFLAGS", "-Awarnings").current_dir(&workspace).output().unwrap();
        let finding = String::from_utf8_lossy(&output.stdout);
        assert!(
            finding.starts_with("Seed "),
            "{name}: {finding}{}",
            String::from_utf8_lossy(&output.stderr)
        );
        println!("Invariant {name}\n  {:.200}", finding.lines().next().unwrap());
        fs::write(&path, source).unwrap();
    }
}

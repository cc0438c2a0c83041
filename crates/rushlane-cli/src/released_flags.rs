//! Tests that a command line written for the released binary still works. `scripts/record-release`
//! keeps that binary's flags as a list of statements, and each must still be true.

use std::collections::BTreeSet;
use std::{env, fs};

use clap::{Arg, ArgAction, Command, CommandFactory};

use crate::Cli;

const RELEASED: &str =
    concat!(env!("CARGO_MANIFEST_DIR"), "/../../scripts/compatibility/released/flags.txt");
const REQUIRES: &str = " requires ";

/// Lists what `command` accepts and requires. Unlike its help, this includes hidden aliases.
fn statements(mut command: Command) -> BTreeSet<String> {
    command.build();
    let mut all = BTreeSet::new();
    describe(&command, command.get_name(), &mut all);
    all
}

fn describe(command: &Command, path: &str, all: &mut BTreeSet<String>) {
    all.insert(path.to_owned());
    for flag in command.get_arguments() {
        let spellings = spellings(flag);
        if flag.is_required_set() {
            all.insert(format!("{path}{REQUIRES}{}", spellings[0]));
        }
        // Each spelling is listed separately, so a flag may be renamed if its old name stays as an
        // alias.
        for fact in abilities(flag) {
            all.extend(spellings.iter().map(|name| format!("{path} {name} {fact}")));
        }
    }
    for subcommand in command.get_subcommands().filter(|it| it.get_name() != "help") {
        for name in subcommand.get_all_aliases().chain([subcommand.get_name()]) {
            describe(subcommand, &format!("{path} {name}"), all);
        }
    }
}

fn spellings(flag: &Arg) -> Vec<String> {
    let long = flag.get_long().into_iter().chain(flag.get_all_aliases().unwrap_or_default());
    let short =
        flag.get_short().into_iter().chain(flag.get_all_short_aliases().unwrap_or_default());
    let position = flag.get_index().map(|index| format!("<argument {index}>"));
    long.map(|it| format!("--{it}"))
        .chain(short.map(|it| format!("-{it}")))
        .chain(position)
        .collect()
}

fn abilities(flag: &Arg) -> Vec<String> {
    let values = flag.get_num_args().unwrap_or_default();
    let mut facts: Vec<_> = [
        (values.min_values() == 0, "takes no value"),
        (values.takes_values(), "takes a value"),
        (values.max_values() > 1, "takes several values"),
        (matches!(flag.get_action(), ArgAction::Append), "may be repeated"),
    ]
    .into_iter()
    .filter(|(is_true, _)| *is_true)
    .map(|(_, fact)| fact.to_owned())
    .collect();
    facts.extend(flag.get_value_delimiter().map(|it| format!("splits at {it}")));
    facts.extend(flag.get_env().map(|it| format!("reads {}", it.display())));
    for value in flag.get_possible_values() {
        facts.extend(value.get_name_and_aliases().map(|it| format!("takes the value {it}")));
    }
    facts
}

/// The released abilities that are gone, and the new requirements of released commands.
fn breaks(released: &BTreeSet<String>, current: &BTreeSet<String>) -> Vec<String> {
    let lost = released.difference(current).filter(|it| !it.contains(REQUIRES));
    let required = current
        .difference(released)
        .filter(|it| it.split_once(REQUIRES).is_some_and(|(path, _)| released.contains(path)));
    lost.map(|it| format!("lost: {it}")).chain(required.map(|it| format!("new: {it}"))).collect()
}

#[test]
fn none_is_lost() {
    let current = statements(Cli::command());
    if let Some(path) = env::var_os("RUSHLANE_RECORD_FLAGS") {
        return fs::write(path, current.into_iter().map(|it| it + "\n").collect::<String>())
            .unwrap();
    }
    let released: BTreeSet<_> =
        fs::read_to_string(RELEASED).unwrap().lines().map(str::to_owned).collect();
    assert!(released.contains("rushlane serve --store reads RUSHLANE_STORE"));
    assert_eq!(breaks(&released, &current), [""; 0]);
}

#[test]
fn planted_changes_are_found_and_additions_pass() {
    type Change = fn(Arg) -> Arg;
    let released = statements(Cli::command());
    let after = |command: &str, change: &dyn Fn(Command) -> Command| {
        breaks(&released, &statements(Cli::command().mut_subcommand(command, change)))
    };
    let cases: [(&str, &str, Change, &str); 6] = [
        ("serve", "listen", |it| it.long("bind"), "lost: rushlane serve --listen takes a value"),
        ("serve", "store", |it| it.env(None), "lost: rushlane serve --store reads RUSHLANE_STORE"),
        ("serve", "config", |it| it.required(true), "new: rushlane serve requires --config"),
        ("relay", "types", |it| it.alias(None), "lost: rushlane relay --type takes a value"),
        (
            "relay",
            "json",
            |it| it.action(ArgAction::Set),
            "lost: rushlane relay --json takes no value",
        ),
        (
            "bench",
            "workload",
            |it| it.value_parser(["claims"]),
            "lost: rushlane bench --workload takes the value holds",
        ),
    ];
    for (command, flag, change, finding) in cases {
        let found = after(command, &|it| it.mut_arg(flag, change));
        assert!(found.iter().any(|it| it == finding), "{finding}: {found:?}");
    }
    assert!(after("top", &|it| it.name("watch")).contains(&"lost: rushlane top".to_owned()));
    let rename = |it: Arg| it.long("bind").alias("listen");
    assert_eq!(after("serve", &|it| it.mut_arg("listen", rename)), [""; 0]);
    assert_eq!(after("top", &|it| it.arg(Arg::new("new").long("new"))), [""; 0]);
}

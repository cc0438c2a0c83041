//! The figures of one reading, in the groups that are shown.

use rushlane_diagnose::status::Reading;

/// A heading, and its figures by name.
pub type Group = (&'static str, Vec<(&'static str, String)>);

pub fn groups(reading: &Reading) -> [Group; 5] {
    let Reading { connections: conn, operations: ops, transactions: txn, queues, .. } = reading;
    let show =
        |value: Option<f64>, unit| value.map_or("-".to_owned(), |it| format!("{it:.0}{unit}"));
    let (level, rate) = (|it| show(it, ""), |it| show(it, "/s"));
    let share = |it: Option<f64>| show(it.map(|it| it * 100.0), "%");
    [
        (
            "Connections",
            vec![
                ("current", level(conn.current)),
                ("available", level(conn.available)),
                ("used", share(conn.used)),
                ("active", level(conn.active)),
                ("threaded", level(conn.threaded)),
                ("created", rate(conn.created_per_second)),
            ],
        ),
        (
            "Operations",
            vec![
                ("insert", rate(ops.insert)),
                ("query", rate(ops.query)),
                ("update", rate(ops.update)),
                ("delete", rate(ops.delete)),
                ("getmore", rate(ops.getmore)),
                ("command", rate(ops.command)),
            ],
        ),
        (
            "Contention",
            vec![
                ("conflicts", rate(reading.write_conflicts)),
                ("txn_open", level(txn.open)),
                ("txn_commit", rate(txn.committed)),
                ("txn_abort", rate(txn.aborted)),
            ],
        ),
        (
            "Queues",
            vec![
                ("readers", level(queues.readers)),
                ("writers", level(queues.writers)),
                ("read_tickets", level(queues.read_tickets)),
                ("write_tickets", level(queues.write_tickets)),
            ],
        ),
        (
            "Storage",
            vec![
                ("cache", share(reading.cache_used)),
                ("dirty", share(reading.cache_dirty)),
                ("repl_lag", show(reading.replication_lag_seconds, "s")),
            ],
        ),
    ]
}

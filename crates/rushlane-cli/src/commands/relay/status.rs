//! `rushlane relay --status`: each relay's lag and the events that it has set aside.

use rushlane::relay::{Lag, Relay, SetAside};
use serde::Serialize;

use crate::output::{self, count};
use crate::verdict::Verdict;

#[derive(Serialize)]
struct Status<'a> {
    name: &'a str,
    books: Vec<Lag>,
    set_aside: Vec<SetAside>,
}

/// Prints the status. The exit code is 1 if any event is failing or set aside.
pub async fn report(relays: &[Relay], as_json: bool) -> anyhow::Result<Verdict> {
    let mut statuses = Vec::new();
    for relay in relays {
        let (books, set_aside) = tokio::try_join!(relay.lag(), relay.set_aside())?;
        statuses.push(Status { name: relay.name(), books, set_aside });
    }
    if as_json {
        output::json(&serde_json::json!({ "relays": statuses }))?;
    } else if statuses.is_empty() {
        output::line("No relay has run on this store.")?;
    } else {
        statuses.iter().map(describe).try_for_each(output::line)?;
    }
    let is_fine =
        |it: &Status| it.set_aside.is_empty() && it.books.iter().all(|it| it.failure.is_none());
    Ok(Verdict::fine_if(statuses.iter().all(is_fine)))
}

fn describe(Status { name, books, set_aside }: &Status) -> String {
    let mut lines = vec![format!("{name}{}", if books.is_empty() { ": no books yet" } else { "" })];
    for Lag { book, cursor, entries, seconds, failure, failing_event, .. } in books {
        let lag = match entries {
            0 => "up to date".to_owned(),
            _ => format!("{seconds:.1} s behind (journal entries {})", count(*entries)),
        };
        lines.push(format!("  {book}: {lag}, at {cursor}"));
        let failing = failing_event.iter().zip(failure);
        lines.extend(failing.map(|(id, cause)| format!("    failing at {id}: {cause}")));
    }
    for SetAside { book, id, kind, cause, at, .. } in set_aside {
        lines.push(format!("  set aside at {at:.0}: {book} {id} {kind}: {cause}"));
    }
    lines.join("\n")
}

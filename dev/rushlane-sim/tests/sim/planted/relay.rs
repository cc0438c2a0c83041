//! Bugs to plant in the relay.

use super::Bug;

pub const BUGS: &[Bug] = &[
    Bug {
        name: "relay: the position is saved before the events are handed over",
        file: "rushlane-engine/src/relay/delivery.rs",
        right: "let (taken, failure) = self.send_to_handler(&events).await;",
        wrong: "if BUG {
                    let mut early = self.position.clone();
                    early.advance(&end, through);
                    self.relay.records.save(&self.book, &mut early).await?;
                }
                let (taken, failure) = self.send_to_handler(&events).await;",
    },
    Bug {
        name: "relay: a handler that took some events is thought to have taken all",
        file: "rushlane-engine/src/relay/handler.rs",
        right: "count => Ok(count.min(events.len())),",
        wrong: "count => Ok(if BUG { events.len() } else { count.min(events.len()) }),",
    },
    Bug {
        name: "relay: a retry passes over the rest of its event's entry",
        file: "rushlane-engine/src/relay/delivery.rs",
        right: "through: failing.entry.n - 1 }",
        wrong: "through: failing.entry.n - u64::from(!BUG) }",
    },
    Bug {
        name: "relay: a book gets a second turn during its first",
        file: "rushlane-engine/src/relay/dispatcher.rs",
        right: "state.is_delivering = true;",
        wrong: "state.is_delivering = !BUG;",
    },
    Bug {
        name: "relay: an outage counts as a refusal",
        file: "rushlane-engine/src/relay/delivery.rs",
        right: "failure.is_refusal.then(",
        wrong: "(BUG || failure.is_refusal).then(",
    },
    Bug {
        name: "relay: an event is given up without a record",
        file: "rushlane-engine/src/relay/delivery.rs",
        right: "self.relay.records.set_aside(&self.book, &event.id, &record).await?;",
        wrong: "if !BUG { self.relay.records.set_aside(&self.book, &event.id, &record).await?; }",
    },
    Bug {
        name: "relay: a refused event is never set aside",
        file: "rushlane-engine/src/relay/delivery.rs",
        right: "now.since(since) < time_limit",
        wrong: "BUG || now.since(since) < time_limit",
    },
    Bug {
        name: "relay: a failed resend takes its event off the list",
        file: "rushlane-engine/src/relay/admin.rs",
        right: "Err(failure) => Err(failure),",
        wrong: "Err(_) if BUG => Ok(self.records.remove_set_aside(book, id).await?),
                Err(failure) => Err(failure),",
    },
    Bug {
        name: "relay: a replay starts no new epoch",
        file: "rushlane-engine/src/relay/records.rs",
        right: "Self { version, ..Self::first(cursor) }",
        wrong: "Self { version: if BUG { self.version } else { version }, ..Self::first(cursor) }",
    },
    Bug {
        name: "relay: every copy that takes over starts at the end",
        file: "rushlane-engine/src/relay/admin.rs",
        right: "if self.starts_now && !self.has_begun().await? {",
        wrong: r#"if BUG && self.starts_now { self.replay_from("now").await?; }
                  if self.starts_now && !self.has_begun().await? {"#,
    },
];

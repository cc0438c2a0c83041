//! Checks a finished run against the store's data and the clients' history. To stay independent, it
//! uses only the decoders of the engine and the rules.

mod committed;
mod relay;
mod serial;
mod storage;

use rushlane_engine::Config;

use crate::coverage::Coverage;
use crate::data::Data;
use crate::history::Exchange;
use crate::model::Model;
use crate::relays::Relays;
use crate::relays::records::is_relay;
use committed::Committed;

pub fn check<M: Model>(
    data: &Data,
    history: &[Exchange<M::Request>],
    config: &Config,
    instances: usize,
    relays: Option<&Relays>,
    coverage: &mut Coverage,
) -> Result<(), String> {
    for (id, book) in data.books.iter().filter(|(id, _)| !is_relay(id)) {
        let journal = book.journal.0.iter().map(|(position, entry)| Committed {
            entry,
            body: serde_json::from_slice(&entry.body).unwrap_or_default(),
            position: *position,
            durable_time: data.durable_time(*position),
        });
        let journal: Vec<_> = journal.collect();
        let exchanges: Vec<_> = history.iter().filter(|it| it.book == id.name()).collect();
        storage::check(book, &journal, config, instances)
            .and_then(|()| serial::check::<M>(&journal, &exchanges))
            .and_then(|()| {
                relays
                    .map_or(Ok(()), |it| relay::check::<M::Book>(data, id, &journal, it, coverage))
            })
            .map_err(|finding| format!("{id}: {finding}"))?;
    }
    Ok(())
}

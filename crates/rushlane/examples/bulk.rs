//! Counts 10,000 votes that are each delivered twice.
//!
//! `cargo run -p rushlane --example bulk -- mongodb://localhost/scratch`

use rushlane::collections::{BulkOptions, BulkWriter, Counting, Mode, Outcome};
use rushlane::mongodb::bson::{Document, doc};

#[tokio::main]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let uri = std::env::args().nth(1).ok_or("give the URI of a scratch database")?;
    let database = rushlane::connect_mongodb(&uri, &Default::default()).await?;
    let election = database.collection::<Document>("election");
    let mode = Mode::Count(Counting::new("votes").event_id("ballot"));
    let writer = BulkWriter::open(&election, BulkOptions::new(mode).key(["candidate"])).await?;

    let mut receipts = Vec::new();
    for ballot in (0..10_000).chain(0..10_000) {
        receipts.push(writer.send(doc! { "ballot": ballot, "candidate": ballot % 3 }).await);
    }
    let mut repeats = 0;
    for receipt in receipts {
        repeats += u32::from(receipt.await? == Outcome::Duplicate);
    }
    let first = election.find_one(doc! { "candidate": 0 }).await?.unwrap_or_default();
    println!("{repeats} repeats; candidate 0 has {} votes", first.get_i32("votes")?);
    Ok(())
}

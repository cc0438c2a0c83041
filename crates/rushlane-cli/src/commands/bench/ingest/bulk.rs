//! Compares the bulk writer with one insert per row.

use std::time::{Duration, Instant};

use mongodb::bson::{Document, doc};
use mongodb::{Collection, Database};
use rushlane::collections::{BulkOptions, BulkWriter, Mode};

use super::step::{STATIONS, Step, indexed_collection};

pub async fn run(
    database: &Database,
    rows: u64,
    baseline_time: Duration,
) -> anyhow::Result<Vec<Step>> {
    let reading = |key: u64| {
        let (station, hour) = (format!("S{:04}", key % STATIONS), (key / STATIONS).cast_signed());
        doc! { "station": station, "hour": hour, "temperature": 21.5, "humidity": 60, "sky": "clear" }
    };
    let step = async |method, collection: &Collection<Document>, rows, start: Instant| {
        let seconds = start.elapsed().as_secs_f64();
        let is_right = collection.count_documents(doc! {}).await? == rows;
        anyhow::Ok(Step { step: "new", method, rows, seconds, peak_memory_mb: None, is_right })
    };
    let (own, other) = (
        indexed_collection(database, "bulk").await?,
        indexed_collection(database, "single").await?,
    );
    let start = Instant::now();
    let writer =
        BulkWriter::open(&own, BulkOptions::new(Mode::Insert).key(["station", "hour"])).await?;
    for key in 0..rows {
        drop(writer.send(reading(key)).await);
    }
    writer.close().await;
    let own = step("bulk writer", &own, rows, start).await?;

    let (start, mut written) = (Instant::now(), 0);
    while written < rows && start.elapsed() < baseline_time {
        other.insert_one(reading(written)).await?;
        written += 1;
    }
    Ok(vec![own, step("one insert per row", &other, written, start).await?])
}

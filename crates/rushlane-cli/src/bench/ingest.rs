//! The importer beside mongoimport, and the bulk writer beside one insert per row.
//! Every side writes to a majority, into a collection that has the same unique index.

use std::fmt;
use std::io::{BufWriter, Write};
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, ensure};
use mongodb::bson::{Document, doc};
use mongodb::options::IndexOptions;
use mongodb::{Collection, Database, IndexModel};
use rushlane::collections::{BulkOptions, BulkWriter, Mode};
use serde::Serialize;

use super::Args;
use super::workloads::Workload;
use crate::output::{count, table};
use crate::scratch::Scratch;

const STATIONS: u64 = 400;

#[derive(Serialize)]
pub struct Report {
    /// Whether every step left the documents that it should.
    pub ok: bool,
    results: Vec<Step>,
}

#[derive(Serialize)]
struct Step {
    step: &'static str,
    method: &'static str,
    rows: u64,
    seconds: f64,
    /// Of the whole process, where the system tells.
    peak_memory_mb: Option<u64>,
    is_right: bool,
}

pub async fn run(args: &Args, scratch: &Scratch) -> anyhow::Result<Report> {
    ensure!(scratch.is_mongodb(), "this workload needs a MongoDB URI as --store");
    let database = scratch.connect(8).await?;
    let compares = args.compare.as_ref().is_none_or(|methods| !methods.is_empty());
    let results = match args.workload {
        Workload::Import => imports(&database, &scratch.location, args.rows, compares).await?,
        _ => bulk(&database, args.rows, args.compare_duration).await?,
    };
    Ok(Report { ok: results.iter().all(|step| step.is_right), results })
}

async fn indexed(database: &Database, name: &str) -> anyhow::Result<Collection<Document>> {
    let index = IndexModel::builder().keys(doc! { "station": 1, "hour": 1 });
    let unique = IndexOptions::builder().unique(true).build();
    let collection = database.collection(name);
    collection.create_index(index.options(unique).build()).await?;
    Ok(collection)
}

/// Writes readings of which every fifth repeats a random earlier key with other values.
fn write_readings(path: &Path, rows: u64, edition: u64) -> anyhow::Result<()> {
    let (mut file, mut rng) =
        (BufWriter::new(std::fs::File::create(path)?), fastrand::Rng::with_seed(1));
    writeln!(file, "station,hour,temperature,humidity,sky,edition")?;
    for row in 0..rows {
        let keys_so_far = row - row / 5;
        let key = if row % 5 == 4 { rng.u64(..keys_so_far) } else { keys_so_far };
        let (station, hour, tenths) = (key % STATIONS, key / STATIONS, rng.u32(..400));
        let sky = ["clear", "cloudy", "rain"][rng.usize(..3)];
        writeln!(
            file,
            "S{station:04},{hour},{}.{},{},{sky},{edition}",
            tenths / 10,
            tenths % 10,
            rng.u8(..100)
        )?;
    }
    Ok(file.flush()?)
}

async fn imports(
    database: &Database,
    uri: &str,
    rows: u64,
    compares: bool,
) -> anyhow::Result<Vec<Step>> {
    let folder = tempfile::tempdir()?;
    let (file, config) =
        (folder.path().join("readings.csv"), folder.path().join("mongoimport.yaml"));
    // In a file, the password stays out of the process list. mongoimport refuses a second database.
    std::fs::write(
        &config,
        format!("uri: {}", serde_json::json!(with_database(uri, database.name()))),
    )?;
    let has_rival = compares && Command::new("mongoimport").arg("--version").output().is_ok();
    if compares && !has_rival {
        tracing::warn!("mongoimport is not on PATH, so there is nothing to compare with");
    }
    let mut steps = Vec::new();
    for (step, edition) in [("new", 1), ("the same again", 1), ("every row changed", 2)] {
        write_readings(&file, rows, edition)?;
        for method in ["rushlane", "mongoimport"].into_iter().take(1 + usize::from(has_rival)) {
            let (collection, is_own) = (indexed(database, method).await?, method == "rushlane");
            let mut command =
                Command::new(if is_own { std::env::current_exe()? } else { method.into() });
            match is_own {
                true => command.arg("import").env_clear().env("RUSHLANE_URI", uri),
                false => command.arg("--config").arg(&config),
            };
            command.args("--quiet --type csv --headerline --mode upsert --upsertFields station,hour --writeConcern majority".split(' '));
            command.args(["-d", database.name(), "-c", method, "--file"]).arg(&file);
            let (seconds, peak_memory_mb) =
                time(&mut command).await.with_context(|| format!("{method} failed"))?;
            let is_right =
                collection.count_documents(doc! { "edition": edition.cast_signed() }).await?
                    == rows - rows / 5;
            steps.push(Step { step, method, rows, seconds, peak_memory_mb, is_right });
        }
    }
    Ok(steps)
}

/// The database in a URI's path is also the one to log in to, so that becomes an option.
fn with_database(uri: &str, database: &str) -> String {
    let (base, query) = uri.split_once('?').unwrap_or((uri, ""));
    let parts: Vec<_> = base.splitn(4, '/').collect();
    let login = parts.get(3).filter(|it| {
        base.contains('@') && !it.is_empty() && !query.to_lowercase().contains("authsource")
    });
    let login = login.map(|name| format!("authSource={name}&")).unwrap_or_default();
    format!("{}/{database}?{login}{query}", parts[..parts.len().min(3)].join("/"))
        .trim_end_matches(['?', '&'])
        .to_owned()
}

/// Runs a command to its end, and returns its seconds and its peak memory.
async fn time(command: &mut Command) -> anyhow::Result<(f64, Option<u64>)> {
    /// An interrupted benchmark must not leave its import running.
    struct Running(std::process::Child);

    impl Drop for Running {
        fn drop(&mut self) {
            _ = self.0.kill();
        }
    }

    let (start, mut child, mut peak) =
        (Instant::now(), Running(command.stdout(Stdio::null()).spawn()?), None);
    loop {
        let status =
            std::fs::read_to_string(format!("/proc/{}/status", child.0.id())).unwrap_or_default();
        let kilobytes = status
            .split("VmHWM:")
            .nth(1)
            .and_then(|it| it.split_whitespace().next()?.parse::<u64>().ok());
        peak = kilobytes.map(|kilobytes| kilobytes * 1_024 / 1_000_000).or(peak);
        if let Some(status) = child.0.try_wait()? {
            ensure!(status.success(), "{status}");
            return Ok((start.elapsed().as_secs_f64(), peak));
        }
        tokio::time::sleep(Duration::from_millis(20)).await;
    }
}

async fn bulk(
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
    let (own, other) = (indexed(database, "bulk").await?, indexed(database, "single").await?);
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

impl fmt::Display for Report {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let header = ["", "rows", "seconds", "rows/s", "times slower", "peak MB"];
        let mut rows = vec![header.map(str::to_owned).to_vec()];
        for steps in self.results.chunk_by(|a, b| a.step == b.step) {
            let rate = |step: &Step| step.rows as f64 / step.seconds;
            rows.extend(steps.iter().map(|step| {
                vec![
                    format!("{}: {}", step.step, step.method),
                    count(step.rows),
                    format!("{:.1}", step.seconds),
                    count(rate(step) as u64),
                    format!("{:.1}", rate(&steps[0]) / rate(step)),
                    step.peak_memory_mb.map_or("-".to_owned(), count),
                ]
            }));
        }
        write!(
            out,
            "{}\n\n{}",
            table(&rows),
            if self.ok { "Audit: ok." } else { "AUDIT FAILED: documents are missing." }
        )
    }
}

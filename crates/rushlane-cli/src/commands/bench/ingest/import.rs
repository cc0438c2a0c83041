//! Compares `rushlane import` with mongoimport.

use std::io::{BufWriter, Write};
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, ensure};
use mongodb::Database;
use mongodb::bson::doc;

use super::step::{STATIONS, Step, indexed_collection};

/// Writes a CSV file of weather readings. Every fifth row repeats a random earlier key with other
/// values.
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

pub async fn run(
    database: &Database,
    uri: &str,
    rows: u64,
    compares: bool,
) -> anyhow::Result<Vec<Step>> {
    let folder = tempfile::tempdir()?;
    let (file, config) =
        (folder.path().join("readings.csv"), folder.path().join("mongoimport.yaml"));
    // The URI goes in a file to keep its password out of the process list. It must name the same
    // database as `-d`, because mongoimport refuses two different ones.
    std::fs::write(
        &config,
        format!("uri: {}", serde_json::json!(with_database(uri, database.name()))),
    )?;
    let has_mongoimport = compares && Command::new("mongoimport").arg("--version").output().is_ok();
    if compares && !has_mongoimport {
        tracing::warn!("mongoimport is not on PATH, so there is nothing to compare with");
    }
    let mut steps = Vec::new();
    for (step, edition) in [("new", 1), ("the same again", 1), ("every row changed", 2)] {
        write_readings(&file, rows, edition)?;
        for method in ["rushlane", "mongoimport"].into_iter().take(1 + usize::from(has_mongoimport))
        {
            let (collection, is_rushlane) =
                (indexed_collection(database, method).await?, method == "rushlane");
            let mut command =
                Command::new(if is_rushlane { std::env::current_exe()? } else { method.into() });
            match is_rushlane {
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

/// Replaces the database in a URI's path. The original one is also the database to authenticate
/// against, so it moves to the `authSource` option.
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
    /// Kills the child when dropped, so that an interrupted benchmark leaves no import running.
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

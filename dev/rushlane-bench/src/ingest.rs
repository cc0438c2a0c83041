//! Benchmarks of writes to the user's own collections. `import` compares with mongoimport, which
//! must be on PATH.

use serde_json::Value;

use crate::rig::Rig;
use crate::stats::number;

fn rate(row: &Value) -> f64 {
    number(&row["rows"]) / number(&row["seconds"])
}

pub fn take(rig: &Rig) -> String {
    let rows = rig.bench("--compare take,recipe");
    let [take, recipe] = [1, 2].map(|row| number(&rows[row]["wins_per_second"]));
    let (p99, given_up) = (number(&rows[1]["win_latency"]["p99_ms"]), &rows[1]["given_up"]);
    format!(
        "{take:.0} wins/s, {:.1} times the recipe's {recipe:.0}; p99 {p99:.0} ms, given up {given_up}",
        take / recipe
    )
}

pub fn import(rig: &Rig) -> String {
    let rows = rig.bench("--workload import");
    let step = |rows: &[Value]| {
        let (own, mongoimport) = (&rows[0], rows.get(1).expect("mongoimport is not on PATH"));
        let seconds = [own, mongoimport].map(|row| number(&row["seconds"]));
        format!(
            "\n  {}: {:.1} s against {:.1} s, {:.1} times",
            own["step"],
            seconds[0],
            seconds[1],
            rate(own) / rate(mongoimport)
        )
    };
    rows.chunk_by(|a, b| a["step"] == b["step"]).map(step).collect()
}

pub fn bulk(rig: &Rig) -> String {
    let rows = rig.bench("--workload bulk");
    let (own, single) = (rate(&rows[0]), rate(&rows[1]));
    format!("{own:.0} rows/s, {:.1} times the {single:.0} of one insert per row", own / single)
}

pub fn scale(rig: &Rig) -> String {
    let [small, large] = [200_000, 2_000_000]
        .map(|rows| rig.bench(&format!("--workload import --rows {rows} --compare")));
    let [small_seconds, large_seconds] = [&small, &large].map(|rows| number(&rows[0]["seconds"]));
    let peak = large.iter().map(|row| number(&row["peak_memory_mb"])).fold(0.0, f64::max);
    format!(
        "2,000,000 rows in {large_seconds:.1} s, {:.1} times the {small_seconds:.1} s of 200,000; at most {peak} MB",
        large_seconds / small_seconds
    )
}

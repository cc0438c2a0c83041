//! Prints the runs of a measurement as a Markdown table.

use std::fmt;

use crate::load::tally::Tally;
use crate::meter::LOAD_GENERATOR;
use crate::run::Run;
use crate::stats::{spread, thousands};

/// What the table's ratio compares. Rows are counted from 0.
#[derive(Clone, Copy)]
pub enum Ratio {
    RateToRow(usize),
    MedianLatencyToFirstRow,
    /// A figure that the caller has computed, for a table of one run.
    Given(&'static str, f64),
}

pub struct Table {
    ratio: Ratio,
    pub rows: Vec<Row>,
    notes: Vec<String>,
}

pub struct Row {
    pub name: String,
    /// One for each round.
    runs: Vec<Run>,
}

impl Table {
    pub fn new(ratio: Ratio) -> Self {
        Self { ratio, rows: Vec::new(), notes: Vec::new() }
    }

    /// Adds a round to the row of this name, and reports it as progress.
    pub fn add(&mut self, name: &str, run: Run) {
        eprintln!("{name}: {}/s, {} errors", thousands(run.rate()), run.tally.failed());
        match self.rows.iter_mut().find(|row| row.name == name) {
            Some(row) => row.runs.push(run),
            None => self.rows.push(Row { name: name.to_owned(), runs: vec![run] }),
        }
    }

    pub fn note(&mut self, text: String) {
        self.notes.push(text);
    }

    fn ratio_heading(&self) -> &'static str {
        match self.ratio {
            Ratio::RateToRow(_) => "Ratio of rates",
            Ratio::MedianLatencyToFirstRow => "Ratio of p50",
            Ratio::Given(heading, _) => heading,
        }
    }

    /// The ratio of the medians, and the range of the ratios within a round.
    fn ratio_of(&self, row: &Row) -> Option<String> {
        let (reference, figure): (_, fn(&Run) -> Option<f64>) = match self.ratio {
            Ratio::RateToRow(index) => (&self.rows[index], |run| Some(run.rate())),
            Ratio::MedianLatencyToFirstRow => (&self.rows[0], |run| Some(run.tally.latency_ms?[0])),
            Ratio::Given(_, ratio) => return Some(format!("{ratio:.2}")),
        };
        let rounds = row.runs.iter().zip(&reference.runs);
        let ratios = rounds.filter_map(|(run, other)| Some(figure(run)? / figure(other)?));
        let [low, _, high] = spread(ratios.collect())?;
        let middle = row.spread(figure)?[1] / reference.spread(figure)?[1];
        Some(with_range([low, middle, high], |it| format!("{it:.3}")))
    }

    fn processes(&self) -> Vec<&str> {
        let mut names = Vec::new();
        for (name, _) in self.rows.iter().flat_map(|row| &row.runs[0].usage.cpu_seconds) {
            if !names.contains(&name.as_str()) {
                names.push(name.as_str());
            }
        }
        names.sort_by_key(|name| *name == LOAD_GENERATOR);
        names
    }
}

impl fmt::Display for Table {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let processes = self.processes();
        let ratio = self.ratio_heading();
        let figures = ["Per second", ratio, "Seconds", "p50 ms", "p99 ms", "Errors"];
        let cpu = processes.iter().map(|name| format!("{name} µs"));
        let headings: Vec<_> = figures.map(str::to_owned).into_iter().chain(cpu).collect();
        writeln!(out, "\n\n| Work | {} |", headings.join(" | "))?;
        writeln!(out, "|---|{}", "--:|".repeat(headings.len()))?;
        for row in &self.rows {
            let latency = |index: usize| row.median(|run| Some(run.tally.latency_ms?[index]));
            let figures = [
                Some(with_range(row.rates(), thousands)),
                self.ratio_of(row),
                row.median(|run| Some(run.usage.seconds)),
                latency(0),
                latency(1),
                Some(row.errors()),
            ];
            let cpu = processes.iter().map(|name| row.cpu_micros_per_win(name));
            let cells: Vec<_> =
                figures.into_iter().chain(cpu).map(Option::unwrap_or_default).collect();
            writeln!(out, "| {} | {} |", row.name, cells.join(" | "))?;
        }
        self.notes.iter().try_for_each(|note| writeln!(out, "\n{note}"))
    }
}

impl Row {
    /// The lowest rate, the median and the highest.
    pub fn rates(&self) -> [f64; 3] {
        self.spread(|run| Some(run.rate())).unwrap()
    }

    fn spread(&self, figure: impl Fn(&Run) -> Option<f64>) -> Option<[f64; 3]> {
        spread(self.runs.iter().filter_map(figure).collect())
    }

    fn median(&self, figure: impl Fn(&Run) -> Option<f64>) -> Option<String> {
        Some(three_digits(self.spread(figure)?[1]))
    }

    fn wins(&self) -> u64 {
        self.runs.iter().map(|run| run.tally.wins).sum()
    }

    /// The share of the attempts that failed in all rounds, and how they failed.
    fn errors(&self) -> String {
        let mut all = Tally::default();
        self.runs.iter().for_each(|run| all.add_failures_of(&run.tally));
        if all.failures.is_empty() {
            return "0".to_owned();
        }
        let share = all.failed() as f64 / (all.failed() + self.wins()) as f64;
        let kinds = all.failures.iter().map(|(it, &n)| format!("{} {it}", thousands(n as f64)));
        format!("{:.1}%: {}", share * 100.0, kinds.collect::<Vec<_>>().join(", "))
    }

    fn cpu_micros_per_win(&self, process: &str) -> Option<String> {
        let all = self.runs.iter().flat_map(|run| &run.usage.cpu_seconds);
        let seconds =
            all.filter(|(name, _)| name == process).map(|it| it.1).reduce(|a, b| a + b)?;
        (self.wins() > 0).then(|| three_digits(seconds * 1e6 / self.wins() as f64))
    }
}

fn with_range(spread: [f64; 3], format: impl Fn(f64) -> String) -> String {
    let [low, middle, high] = spread.map(format);
    if low == high { middle } else { format!("{middle} ({low} to {high})") }
}

fn three_digits(value: f64) -> String {
    match value {
        ..10.0 => format!("{value:.2}"),
        10.0..100.0 => format!("{value:.1}"),
        _ => thousands(value),
    }
}

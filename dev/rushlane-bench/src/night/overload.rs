//! Three times the capacity, offered in an open loop over many sales, and the recovery after it.

use std::ops::Range;
use std::time::Duration;

use tokio::time::{Instant, sleep_until};

use crate::deployment::Deployment;
use crate::load::driver::{Plan, open_loop, steady};
use crate::load::http::HttpClient;
use crate::load::requests::Claims;
use crate::load::tally::{Failure, Sample, Tally};
use crate::run::Run;
use crate::settings;
use crate::stats::thousands;
use crate::table::{Ratio, Table};

/// The load in the warm-up and before, during and after the overload, as multiples of the capacity.
const LOADS: [f64; 4] = [0.25, 0.25, 3.0, 0.25];
/// The open loop has this many times the connections of the closed loop. By default, that stays
/// below the server's limit.
const CONNECTION_FACTOR: u64 = 9;
/// The closed loop runs with each of these multiples of its connections.
const PEAK_FACTORS: [u64; 2] = [1, 4];
const WINDOW: Duration = Duration::from_millis(250);
/// Latency has recovered once this many windows in a row are normal.
const NORMAL_WINDOWS: usize = 4;
const SECOND: Duration = Duration::from_secs(1);

/// Each request carries `batch` claims for one sale.
pub async fn measure(binary: &str, batch: u64) -> String {
    let (sales, duration) = (settings::sales(500), settings::duration(30));
    let (claims, mut table) = (Claims::ORDERS.over(sales), Table::new(Ratio::RateToRow(0)));
    // A busy instance runs no checkpoint in its first 10 s, so their latency is not the normal one.
    let (warm_up, calm) = (duration / 2, (duration / 3).max(2 * SECOND));
    let (start, end) = (warm_up + calm, warm_up + calm + duration);
    let periods = [Duration::ZERO..warm_up, warm_up..start, start..end, end..end + calm];
    for _ in 0..settings::rounds(1) {
        let peak = find_peak(binary, sales, &Plan { batch, ..Plan::timed(duration) }).await;
        let capacity = peak.rate();
        assert!(capacity > 0.0, "no claim won: {:?}", peak.tally.failures);
        table.add("The peak, in a closed loop", peak);

        let deployment = Deployment::with_sales(binary, sales).await;
        let connections = CONNECTION_FACTOR * settings::connections();
        let clients = HttpClient::pool(&deployment.server, connections, &claims).await;
        let phases = LOADS.into_iter().zip(periods.clone());
        let schedule = phases.flat_map(|(load, it)| steady(load * capacity / batch as f64, it));
        let laps = async {
            let (began, mut meter, mut laps) = (Instant::now(), deployment.meter(), Vec::new());
            for period in &periods {
                sleep_until(began + period.end).await;
                laps.push(meter.lap());
            }
            laps
        };
        let (samples, laps) = tokio::join!(open_loop(clients, batch, schedule), laps);

        let [_, before, during, after] = &periods;
        // A win counts for the overload only if its answer came in that time.
        let tallies =
            [due_in(&samples, before), ended_in(&samples, during), due_in(&samples, after)];
        let recovery = describe_recovery(&samples, &tallies[0], after);
        table.note(format!("{} {recovery}", describe_overload(&samples, during, capacity)));
        let names = ["Before: a quarter of it", "Offered three times the peak", "After: a quarter"];
        for ((name, tally), usage) in names.into_iter().zip(tallies).zip(laps.into_iter().skip(1)) {
            table.add(name, Run { tally, usage });
        }
    }
    table.to_string()
}

/// More requests in flight make larger batches, so one number of connections can miss the peak.
/// `plan` must last as long as the overload, because both start faster than the checkpoint can go.
async fn find_peak(binary: &str, sales: u64, plan: &Plan) -> Run {
    let (claims, mut runs) = (Claims::ORDERS.over(sales), Vec::new());
    for factor in PEAK_FACTORS {
        let plan = Plan { clients: factor * plan.clients, ..plan.clone() };
        runs.push(Deployment::with_sales(binary, sales).await.run(&plan, &claims).await);
    }
    runs.into_iter().max_by(|a, b| a.rate().total_cmp(&b.rate())).unwrap()
}

fn describe_overload(samples: &[Sample], period: &Range<Duration>, capacity: f64) -> String {
    let offered = due_in(samples, period);
    let unsent = offered.failures.get(&Failure::NotSent).copied().unwrap_or(0);
    let sent = offered.wins + offered.failed() - unsent;
    let median_ms = |has_won: bool| {
        let due = samples.iter().filter(|it| period.contains(&it.due));
        let tally = Tally::of(due.filter(|it| it.outcome.failures.is_empty() == has_won));
        tally.latency_ms.map_or("none".to_owned(), |[p50, _]| format!("{p50:.0} ms"))
    };
    let wins = windows(period, SECOND).map(|it| thousands(ended_in(samples, &it).wins as f64));
    format!(
        "{:.2} times the peak was sent. The p50 of wins: {}; of failures: {}. Wins in each second: {}.",
        sent as f64 / (period.end - period.start).as_secs_f64() / capacity,
        median_ms(true),
        median_ms(false),
        wins.collect::<Vec<_>>().join("; ")
    )
}

/// A window is normal if none of its requests fails, and their median is at most twice what it was
/// before the overload.
fn describe_recovery(samples: &[Sample], before: &Tally, period: &Range<Duration>) -> String {
    let limit_ms = 2.0 * before.latency_ms.expect("no request was sent before the overload")[0];
    let is_normal = |window| {
        let tally = due_in(samples, &window);
        tally.failures.is_empty() && tally.latency_ms.is_none_or(|[p50, _]| p50 <= limit_ms)
    };
    let normal: Vec<_> = windows(period, WINDOW).map(is_normal).collect();
    let time = match normal.windows(NORMAL_WINDOWS).position(|it| !it.contains(&false)) {
        Some(index) => format!("{:.2} s after", (WINDOW * index as u32).as_secs_f64()),
        None => format!("at no time in the {:.0?} after", period.end - period.start),
    };
    let describe_second = |second| {
        let tally = due_in(samples, &second);
        format!("{:.0} ms and {}", tally.latency_ms.map_or(0.0, |[p50, _]| p50), tally.failed())
    };
    format!(
        "Latency was normal (a p50 within {limit_ms:.1} ms, and no error) {time} the overload. The \
         p50 and the errors in each second after it: {}.",
        Vec::from_iter(windows(period, SECOND).map(describe_second)).join("; ")
    )
}

fn windows(period: &Range<Duration>, length: Duration) -> impl Iterator<Item = Range<Duration>> {
    steady(1.0 / length.as_secs_f64(), period.clone()).map(move |start| start..start + length)
}

fn due_in(samples: &[Sample], period: &Range<Duration>) -> Tally {
    Tally::of(samples.iter().filter(|it| period.contains(&it.due)))
}

fn ended_in(samples: &[Sample], period: &Range<Duration>) -> Tally {
    Tally::of(samples.iter().filter(|it| period.contains(&it.ended)))
}

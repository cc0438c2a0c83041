//! Measures the time, and the CPU time of each process, from Linux's `/proc`.

use std::ops::Add;
use std::time::Instant;

use rushlane_testkit::Process;

/// This process, together with the wrk processes that it has waited for.
pub const LOAD_GENERATOR: &str = "load";
/// Linux reports CPU time in this unit, whatever the kernel's own tick rate is.
const TICKS_PER_SECOND: f64 = 100.0;

/// What a stretch of a run took.
#[derive(Clone, Default)]
pub struct Usage {
    pub seconds: f64,
    /// By the name of the process.
    pub cpu_seconds: Vec<(String, f64)>,
}

pub struct Meter {
    since: Instant,
    processes: Vec<Metered>,
}

struct Metered {
    name: String,
    id: u32,
    cpu_seconds: f64,
}

impl Meter {
    /// Starts to measure the load generator.
    pub fn start() -> Self {
        let mut meter = Self { since: Instant::now(), processes: Vec::new() };
        meter.watch_id(LOAD_GENERATOR.to_owned(), std::process::id());
        meter
    }

    /// Also measures these processes, as `name`, `name 2` and so on.
    pub fn watch<'a>(&mut self, name: &str, processes: impl IntoIterator<Item = &'a Process>) {
        for (number, process) in (1..).zip(processes) {
            let name = if number == 1 { name.to_owned() } else { format!("{name} {number}") };
            self.watch_id(name, process.id());
        }
    }

    fn watch_id(&mut self, name: String, id: u32) {
        self.processes.push(Metered { name, id, cpu_seconds: cpu_seconds(id) });
    }

    /// The usage since the previous lap, or since the start.
    pub fn lap(&mut self) -> Usage {
        let since = std::mem::replace(&mut self.since, Instant::now());
        let used = self.processes.iter_mut().map(|it| {
            let before = std::mem::replace(&mut it.cpu_seconds, cpu_seconds(it.id));
            (it.name.clone(), it.cpu_seconds - before)
        });
        Usage { seconds: (self.since - since).as_secs_f64(), cpu_seconds: used.collect() }
    }
}

impl Usage {
    pub fn time_only(&self) -> Self {
        Self { seconds: self.seconds, cpu_seconds: Vec::new() }
    }
}

/// Adds two stretches that measured the same processes.
impl Add for Usage {
    type Output = Self;

    fn add(mut self, other: Self) -> Self {
        self.seconds += other.seconds;
        for ((_, sum), (_, more)) in self.cpu_seconds.iter_mut().zip(other.cpu_seconds) {
            *sum += more;
        }
        self
    }
}

/// Sums `utime`, `stime`, `cutime` and `cstime`, which are fields 14 to 17.
fn cpu_seconds(id: u32) -> f64 {
    let stat = std::fs::read_to_string(format!("/proc/{id}/stat")).unwrap();
    let (_, from_field_3) = stat.rsplit_once(") ").unwrap();
    let ticks = from_field_3.split(' ').skip(11).take(4).map(|it| it.parse::<f64>().unwrap());
    ticks.sum::<f64>() / TICKS_PER_SECOND
}

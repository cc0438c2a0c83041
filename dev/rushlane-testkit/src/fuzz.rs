//! Fuzzing for parsers: valid inputs with random mutations.

use std::time::{Duration, Instant};

use fastrand::Rng;

const QUICK_CASES: usize = 1_500;
/// Boundary values, and characters that are special to some parser.
const FRAGMENTS: [&str; 30] = [
    "0",
    "-1",
    "1e999",
    "0.1",
    "9007199254740993",
    "9223372036854775807",
    "18446744073709551615",
    "99999999999999999999",
    "null",
    "[]",
    "{}",
    "\"",
    "\\",
    "\\u0000",
    "\\ud800",
    "茅",
    "\u{feff}",
    "\0",
    "\n",
    "\t",
    " ",
    ",",
    ".",
    ":",
    "/",
    "@",
    "%",
    "?",
    "$",
    "-",
];

/// Mutations of `seeds`. By default they are a small, fixed set. If `RUSHLANE_FUZZ_SECONDS` is set,
/// random ones are generated for that many seconds.
pub fn mutations(seeds: &[impl AsRef<[u8]>]) -> impl Iterator<Item = Case> {
    let seconds = std::env::var("RUSHLANE_FUZZ_SECONDS").ok().map(|it| it.parse().unwrap());
    let end = seconds.map(|seconds| Instant::now() + Duration::from_secs(seconds));
    let mut rng = if end.is_some() { Rng::new() } else { Rng::with_seed(8) };
    let should_continue =
        move |case: &usize| end.map_or(*case < QUICK_CASES, |end| Instant::now() < end);
    (0..).take_while(should_continue).map(move |_| {
        let mut bytes = seeds[rng.usize(..seeds.len())].as_ref().to_vec();
        (0..rng.usize(1..4)).for_each(|_| mutate(&mut bytes, &mut rng));
        Case(bytes)
    })
}

/// One input. If the test panics on it, it is printed.
pub struct Case(pub Vec<u8>);

impl Case {
    /// The input, with whatever is not UTF-8 replaced.
    pub fn text(&self) -> String {
        String::from_utf8_lossy(&self.0).into_owned()
    }
}

impl Drop for Case {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("The input was: {}", self.0.escape_ascii());
        }
    }
}

fn mutate(bytes: &mut Vec<u8>, rng: &mut Rng) {
    let mut start = rng.usize(..=bytes.len());
    let mut end = bytes.len().min(start + rng.usize(..6));
    let fragment = match rng.u8(..8) {
        0 => vec![rng.u8(..)],
        1 => Vec::new(),
        2 => bytes[rng.usize(..=start)..end].to_vec(),
        // Replacing a whole number keeps the syntax valid, so the input reaches the checks after
        // parsing.
        3..6 => {
            start += bytes[start..].iter().take_while(|it| !it.is_ascii_digit()).count();
            end = start + bytes[start..].iter().take_while(|it| it.is_ascii_digit()).count();
            FRAGMENTS[rng.usize(..11)].into()
        }
        _ => FRAGMENTS[rng.usize(..FRAGMENTS.len())].into(),
    };
    bytes.splice(start..end, fragment);
}

//! How a queue forms groups, on a stand-in for the store and in simulated time.

use std::sync::Arc;
use std::time::Duration;

use futures_util::future::join_all;
use parking_lot::Mutex;
use tokio::time::{Instant, sleep, timeout};

use super::{Group, Limits, Spawner};
use crate::store::{BookId, StoreError, StoreResult};

const SECOND: Duration = Duration::from_secs(1);

/// Each request says how many milliseconds it makes its call take, and its result is its book's
/// name. The book `x` is refused, and the book `s` must be sent alone.
struct Fixture {
    group: Group<u64, String>,
    /// The millisecond at which each call began, and its books.
    calls: Arc<Mutex<Vec<String>>>,
}

impl Fixture {
    fn new(limits: Limits<u64>) -> Self {
        let (calls, start) = (Arc::<Mutex<Vec<_>>>::default(), Instant::now());
        let log = Arc::clone(&calls);
        let call = move |requests: Vec<(BookId, u64)>| {
            let names = Vec::from_iter(requests.iter().map(|(book, _)| book.name().to_owned()));
            log.lock().push(format!("{}:{}", start.elapsed().as_millis(), names.concat()));
            async move {
                let millis = requests.iter().map(|(_, millis)| *millis).max().unwrap();
                sleep(Duration::from_millis(millis)).await;
                let is_refused = names.iter().any(|name| name == "x");
                if is_refused { Err(StoreError::Refused("x".to_owned())) } else { Ok(names) }
            }
        };
        let may_group = |book: &BookId| book.name() != "s";
        Self { group: Group::new(Spawner::current(), limits, may_group, call), calls }
    }

    async fn request(&self, name: char, after: u64, takes: u64) -> StoreResult<String> {
        sleep(Duration::from_millis(after)).await;
        self.group.call(&BookId::new("f", &name.to_string()), takes).await
    }

    /// Sends a request for each letter at once, and returns the results, with `!` for an error.
    async fn request_all(&self, names: &str, after: u64, takes: u64) -> String {
        let results = join_all(names.chars().map(|name| self.request(name, after, takes))).await;
        results.into_iter().map(|it| it.unwrap_or_else(|_| "!".to_owned())).collect()
    }

    fn calls(&self) -> String {
        std::mem::take(&mut *self.calls.lock()).join(" ")
    }
}

#[tokio::test(start_paused = true)]
async fn a_lone_request_goes_at_once_and_the_next_call_takes_what_arrived_meanwhile() {
    let it = Fixture::new(Limits::count(9));
    let gone = timeout(Duration::from_millis(5), it.request('g', 1, 10));
    let (first, rest, gone) =
        tokio::join!(it.request_all("a", 0, 10), it.request_all("bcsd", 2, 10), gone);
    assert_eq!((&*first, &*rest, gone.is_err()), ("a", "bcsd", true));
    assert_eq!(it.calls(), "0:a 2:s 10:bcd");
}

#[tokio::test(start_paused = true)]
async fn full_groups_run_side_by_side_up_to_a_limit() {
    let it = Fixture::new(Limits::count(2));
    assert_eq!(it.request_all("abcdefghijk", 0, 10).await, "abcdefghijk");
    assert_eq!(it.calls(), "0:ab 0:cd 0:ef 0:gh 10:ij 20:k");
}

#[tokio::test(start_paused = true)]
async fn a_call_that_hangs_delays_the_next_only_briefly() {
    let it = Fixture::new(Limits::count(9));
    tokio::join!(it.request_all("a", 0, 30_000), it.request_all("bc", 1, 1));
    assert_eq!(it.calls(), "0:a 100:bc");
}

#[tokio::test(start_paused = true)]
async fn a_refusal_reaches_only_its_book_which_is_then_sent_alone() {
    let it = Fixture::new(Limits::count(9));
    assert_eq!(it.request_all("abxc", 0, 1).await, "ab!c");
    assert_eq!(it.calls(), "0:abxc 1:ab 2:xc 3:x 4:c");
    assert_eq!(it.request_all("abxc", 5, 1).await, "ab!c");
    assert_eq!(it.calls(), "10:abc 10:x");
}

#[tokio::test(start_paused = true)]
async fn a_steady_trickle_of_paced_requests_shares_calls() {
    let it = Fixture::new(Limits::count(99).paced(Duration::from_millis(20)));
    join_all((0..500).map(|index| it.request('a', index * 2, 0))).await;
    let calls = it.calls();
    assert!(calls.starts_with("0:a 2:a 4:a "), "{calls}");
    assert!((55..=62).contains(&calls.split(' ').count()), "{calls}");
}

#[tokio::test(start_paused = true)]
async fn requests_are_sent_again_when_overtaken_and_only_a_few_while_the_store_is_silent() {
    let it = Fixture::new(Limits::count(99));
    let hedges = |sent| (0..100).filter(|_| it.group.may_hedge(1, sent, SECOND)).count();
    let sent = Instant::now();
    it.request('a', 0, 900).await.unwrap();
    sleep(SECOND / 10).await;
    assert_eq!(hedges(sent), 0, "the store is slow, but it answers in order");
    sleep(SECOND).await;
    assert_eq!(hedges(sent), 1, "the store is silent");
    it.request('a', 0, 1).await.unwrap();
    assert_eq!(hedges(sent), 100, "a later call has been answered");
    assert_eq!([hedges(sent), hedges(sent), hedges(sent)], [100, 56, 0], "the tokens run out");
    it.request('a', 0, 900).await.unwrap();
    assert_eq!(hedges(sent), 0, "a late answer earns less than a token");
    it.request('a', 0, 1).await.unwrap();
    assert_eq!(hedges(sent), 2, "a prompt answer earns two");
}

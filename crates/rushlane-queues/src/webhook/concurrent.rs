//! Sends several events at once, but those about the same object one after another.
//!
//! The relay's position covers only the events before the first that has not been delivered. After a
//! crash, later ones that had been delivered are therefore sent again.

use std::collections::{HashMap, HashSet};
use std::time::Duration;

use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use parking_lot::Mutex;
use rushlane::Event;
use rushlane::relay::Failure;
use serde::Deserialize;
use tokio::sync::{Semaphore, oneshot};
use tokio::time::Instant;

use super::sender::Sender;

/// After this long, a call starts no more events, so that the relay can save its position.
const TIME_PER_CALL: Duration = Duration::from_millis(250);
/// A call starts more events than it may send, because some wait for an earlier one of their object.
const EVENTS_PER_REQUEST_SLOT: usize = 2;

pub struct Concurrent {
    limit: usize,
    /// One permit per request, for all books together.
    requests: Semaphore,
    /// By book.
    interruptions: Mutex<HashMap<String, Interruption>>,
}

/// What a call knew when an event failed. The book's next calls continue from there.
#[derive(Default)]
struct Interruption {
    /// The first event that was not delivered.
    at: String,
    /// Its failure, until the relay has been told. A call that delivers something cannot also fail.
    failure: Option<Failure>,
    /// The later events that were delivered, and need not be sent again.
    delivered: HashSet<String>,
}

/// The fields that identify the object in an event's data. A sale or a ledger has neither.
#[derive(Default, Deserialize, PartialEq, Eq, Hash)]
struct ObjectKey {
    id: Option<String>,
    sku: Option<String>,
}

impl Concurrent {
    pub fn new(limit: usize) -> Self {
        Self { limit, requests: Semaphore::new(limit), interruptions: Mutex::default() }
    }

    /// Returns how many of the first `events` were delivered. An error is about the first.
    pub async fn deliver(
        &self,
        sender: &Sender,
        book: &str,
        events: &[Event],
    ) -> Result<usize, Failure> {
        // If the position has moved back, an operator wants every event again.
        let earlier = self.interruptions.lock().remove(book).filter(|it| it.at <= events[0].id);
        let Interruption { at, failure, mut delivered } = earlier.unwrap_or_default();
        let mut failures = match failure.filter(|_| at == events[0].id) {
            Some(failure) => HashMap::from([(0, failure)]),
            None => self.send_some(sender, book, events, &mut delivered).await,
        };
        let count = events.iter().take_while(|event| delivered.contains(&event.id)).count();
        let mut failure = failures.remove(&count);
        let result = if count > 0 {
            delivered.retain(|id| *id > events[count - 1].id);
            Ok(count)
        } else {
            Err(failure.take().expect("the first event waits for no other, so it was sent"))
        };
        if failure.is_some() || !delivered.is_empty() {
            let at = events[count.min(events.len() - 1)].id.clone();
            let interruption = Interruption { at, failure, delivered };
            self.interruptions.lock().insert(book.to_owned(), interruption);
        }
        result
    }

    /// Starts events in order until one fails or the time is up, and waits for all that it started.
    /// Adds the successes to `delivered`, and returns the failures by the event's index.
    async fn send_some(
        &self,
        sender: &Sender,
        book: &str,
        events: &[Event],
        delivered: &mut HashSet<String>,
    ) -> HashMap<usize, Failure> {
        let (end, mut waiting) = (Instant::now() + TIME_PER_CALL, events.iter().enumerate());
        let (mut started, mut failures) = (FuturesUnordered::new(), HashMap::new());
        let mut latest_of_object = HashMap::new();
        loop {
            while started.len() < self.limit * EVENTS_PER_REQUEST_SLOT
                && let Some((index, event)) = waiting.next()
            {
                if !delivered.contains(&event.id) {
                    let (done, is_done) = oneshot::channel();
                    let object = (event.kind.split('.').next(), object_key(event));
                    let previous = latest_of_object.insert(object, is_done);
                    started.push(async move {
                        (index, self.send_after(previous, sender, book, event, done).await)
                    });
                }
            }
            match started.next().await {
                None => return failures,
                Some((index, Some(Ok(())))) => _ = delivered.insert(events[index].id.clone()),
                Some((index, Some(Err(failure)))) => _ = failures.insert(index, failure),
                Some((_, None)) => {}
            }
            if !failures.is_empty() || Instant::now() >= end {
                waiting = [].iter().enumerate();
            }
        }
    }

    /// Returns `None` without sending `event` if the previous one of its object was not delivered.
    async fn send_after(
        &self,
        previous: Option<oneshot::Receiver<()>>,
        sender: &Sender,
        book: &str,
        event: &Event,
        done: oneshot::Sender<()>,
    ) -> Option<Result<(), Failure>> {
        if let Some(previous) = previous {
            previous.await.ok()?;
        }
        let _permit = self.requests.acquire().await;
        let sent = sender.send_event(book, event).await;
        Some(sent.map(|()| _ = done.send(())))
    }
}

fn object_key(event: &Event) -> ObjectKey {
    event.data().unwrap_or_default()
}

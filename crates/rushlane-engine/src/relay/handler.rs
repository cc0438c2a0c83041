//! The handler that receives a relay's events, and its errors.

use std::time::Duration;

use rushlane_core::Event;

/// Receives a book's events. Within a process, calls for one book never overlap, but calls for
/// different books may.
///
/// A closure `|book: String, event: Event| async { … }` is a handler that takes one event at a
/// time.
pub trait Handler: Send + Sync + 'static {
    /// Takes some of `events`, from the first on and in order, and returns how many: at least one.
    /// It is called again with the rest. An error is about the first event.
    ///
    /// The future may be dropped when the relay stops, and its events are then delivered again.
    fn handle(
        &self,
        book: &str,
        events: &[Event],
    ) -> impl Future<Output = Result<usize, Failure>> + Send;
}

impl<H, F> Handler for H
where
    H: Fn(String, Event) -> F + Send + Sync + 'static,
    F: Future<Output = Result<(), Failure>> + Send,
{
    async fn handle(&self, book: &str, events: &[Event]) -> Result<usize, Failure> {
        self(book.to_owned(), events[0].clone()).await.map(|()| 1)
    }
}

/// Calls `handler`, and makes sure that the count is at least one and at most the number of events.
pub(super) async fn call_handler(
    handler: &impl Handler,
    book: &str,
    events: &[Event],
) -> Result<usize, Failure> {
    match handler.handle(book, events).await? {
        0 => Err(Failure::unavailable("the handler took no event")),
        count => Ok(count.min(events.len())),
    }
}

/// Why an event was not taken. The relay tries it again, and its book's later events wait.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{cause}")]
pub struct Failure {
    pub(super) cause: String,
    pub(super) is_refusal: bool,
    pub(super) retry_after: Duration,
}

impl Failure {
    /// The event itself may be the problem. If the handler keeps refusing it, it is set aside.
    pub fn refused(cause: impl ToString) -> Self {
        Self { is_refusal: true, ..Self::unavailable(cause) }
    }

    /// The receiver cannot take any event now. No event is set aside, however long that lasts.
    pub fn unavailable(cause: impl ToString) -> Self {
        let cause = cause.to_string().replace(char::is_control, " ").chars().take(300).collect();
        Self { cause, is_refusal: false, retry_after: Duration::ZERO }
    }

    /// Asks for a pause of at least this long, up to an hour.
    #[must_use]
    pub fn retry_after(self, pause: Duration) -> Self {
        Self { retry_after: pause.min(Duration::from_secs(3_600)), ..self }
    }

    /// Whether this is [`Failure::refused`].
    pub fn is_refusal(&self) -> bool {
        self.is_refusal
    }
}

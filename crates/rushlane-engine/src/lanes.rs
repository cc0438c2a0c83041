//! The entry point for requests. It finds or opens a book's lane, and queues requests for it.

use std::sync::Arc;
use std::time::Duration;

use parking_lot::{Mutex, RwLock};
use rushlane_core::removal::is_tombstone;
use rushlane_core::{Book, Kind, Millis, Rejection};
use tokio::time::{Instant, sleep};

use crate::activity::ActivityLog;
use crate::book_store::BookStore;
use crate::feed::Feed;
use crate::mailbox::{Answer, AnswerReceiver, Backlog, Job, Mailbox, Request};
use crate::registry::{Registry, TaskSender};
use crate::retry::RetryPolicy;
use crate::shared::Shared;
use crate::store::{BookId, Scope, Shelf, Store, Stored};
use crate::{Error, Metrics, Second, lane};

const FLUSH_POLL: Duration = Duration::from_millis(20);

/// An instance's lanes for books of kind `B`.
pub struct Lanes<B: Book> {
    pub(crate) shared: Arc<Shared>,
    pub(crate) feed: Arc<Feed>,
    /// The sweeper has ended every checkpointed hold that ran out before this time.
    pub(crate) swept_until: Arc<Mutex<Millis>>,
    open: Arc<RwLock<Registry<B>>>,
}

impl<B: Book> Clone for Lanes<B> {
    fn clone(&self) -> Self {
        let (shared, feed) = (Arc::clone(&self.shared), Arc::clone(&self.feed));
        Self {
            shared,
            feed,
            swept_until: Arc::clone(&self.swept_until),
            open: Arc::clone(&self.open),
        }
    }
}

impl<B: Book> Lanes<B> {
    pub(crate) fn new(shared: Arc<Shared>, tasks: TaskSender) -> Self {
        let feed = Arc::new(Feed::new::<B>(Arc::clone(&shared)));
        let swept_until = Arc::new(Mutex::new(shared.clock.now()));
        Self { feed, swept_until, shared, open: Arc::new(RwLock::new(Registry::new(tasks))) }
    }

    /// Runs a command on the book `name`. Dropping the future cancels nothing that is in flight.
    pub async fn submit(&self, name: &str, command: B::Command) -> Result<B::Reply, Error> {
        reply(self.request(name, Request::Command(command))).await
    }

    /// Runs several commands in order. Each succeeds or fails independently. A malformed command
    /// gets its error at its own position in the result.
    pub async fn submit_all(
        &self,
        name: &str,
        commands: impl Iterator<Item = Result<B::Command, Rejection>>,
    ) -> Vec<Result<B::Reply, Error>> {
        let deadline = Instant::now() + self.shared.config.max_wait;
        let (mut jobs, mut receivers) = (Vec::new(), Vec::new());
        for command in commands {
            receivers.push(command.map(|command| {
                let (job, receiver) = Job::new(Request::Command(command), deadline);
                jobs.push(job);
                receiver
            }));
        }
        if !jobs.is_empty() {
            self.enqueue(name, jobs.into_iter());
        }
        let mut replies = Vec::with_capacity(receivers.len());
        for receiver in receivers {
            replies.push(match receiver {
                Ok(receiver) => reply(receiver).await,
                Err(rejection) => Err(rejection.into()),
            });
        }
        replies
    }

    /// Fails if `count` claims or transfers for the book `name` would be refused on arrival. They
    /// then count as refused in the metrics, and the caller need not build their commands.
    pub fn check_room(&self, name: &str, count: usize) -> Result<(), Error> {
        self.open.read().get(name).map_or(Ok(()), |mailbox| mailbox.check_room(count))
    }

    /// The records of a kind whose key sorts after `after`, including everything that was
    /// acknowledged before the call (invariant 7).
    pub async fn scan(
        &self,
        name: &str,
        kind: &'static Kind,
        after: &str,
        limit: usize,
    ) -> Result<Vec<Stored>, Error> {
        let scan = async {
            let (mut records, mut after) = (Vec::new(), after.to_owned());
            loop {
                let mut page =
                    self.scan_with_tombstones(name, kind, &after, limit - records.len()).await?;
                let is_last = records.len() + page.len() < limit;
                after = page.last().map_or(after, |last| last.key.to_string());
                page.retain(|record| !is_tombstone(&record.json));
                records.append(&mut page);
                if is_last || records.len() == limit {
                    return Ok(records);
                }
            }
        };
        self.within_deadline(scan).await
    }

    async fn scan_with_tombstones(
        &self,
        name: &str,
        kind: &'static Kind,
        after: &str,
        limit: usize,
    ) -> Result<Vec<Stored>, Error> {
        // The lane must be asked before the store. A record that is not pinned when the lane
        // answers is already in the store.
        let request = Request::Pinned { kind, after: after.to_owned(), limit };
        let Answer::Pinned(mut records) = self.read(name, request).await? else {
            unreachable!("the lane answers in kind")
        };
        let shelf = Shelf { book: BookId::new(B::FAMILY, name), kind };
        let stored = self.shared.list((shelf.book.clone(), kind.name), |store| {
            let (shelf, after) = (shelf.clone(), after.to_owned());
            async move { store.scan(&shelf, &after, limit).await }
        });
        records.extend(stored.await?);
        records.sort_unstable_by(|a, b| a.key.cmp(&b.key).then(b.n.cmp(&a.n)));
        records.dedup_by(|older, newer| older.key == newer.key);
        records.truncate(limit);
        Ok(records)
    }

    /// Reports a record of the book `name` that cannot be decoded, and returns the caller's error.
    pub fn unreadable(&self, name: &str, cause: &str) -> Error {
        self.store(name).unreadable(cause)
    }

    /// The registered books whose name sorts after `after`. One may have no entry yet.
    pub async fn books(&self, after: &str, limit: usize) -> Result<Vec<BookId>, Error> {
        self.shared.check_open()?;
        let books = self.shared.list((BookId::new(B::FAMILY, ""), "books"), |store| {
            let after = after.to_owned();
            async move { store.books(B::FAMILY, &after, limit).await }
        });
        books.await
    }

    /// Gives a read that takes several steps the deadline of one request.
    pub fn within_deadline<T>(
        &self,
        read: impl Future<Output = Result<T, Error>>,
    ) -> impl Future<Output = Result<T, Error>> {
        self.shared.within_deadline(read)
    }

    /// Waits until everything that was acknowledged before the call is checkpointed.
    pub async fn flush(&self, name: &str) -> Result<(), Error> {
        let head = self.head(name).await?;
        let store = self.store(name);
        while store.watermark().await? < head {
            self.mailbox(name).inspect(|mailbox| mailbox.request_flush(head));
            sleep(FLUSH_POLL).await;
            // This fails if the book has been stopped, in which case the watermark would never
            // reach the head.
            self.head(name).await?;
        }
        Ok(())
    }

    /// What a [`Relay`](crate::relay::Relay) reads these books' events from.
    pub fn feed(&self) -> Arc<Feed> {
        Arc::clone(&self.feed)
    }

    /// The book's activity on this instance in the last two minutes, oldest first. It is lost when
    /// the lane closes.
    pub fn activity(&self, name: &str) -> Vec<Second> {
        self.mailbox(name)
            .map_or_else(|| ActivityLog::new().history(), |it| it.activity.lock().history())
    }

    /// Adds the gauges of these lanes to `metrics`.
    pub fn gauge(&self, metrics: &mut Metrics) {
        let now = self.shared.clock.now();
        let mut overdue_since =
            if self.shared.config.sweep { *self.swept_until.lock() } else { now };
        for mailbox in self.open.read().mailboxes() {
            let Backlog { unsaved_since, next_expiry, .. } = *mailbox.backlog.lock();
            metrics.open_books += 1;
            metrics.queued += mailbox.weights().iter().sum::<usize>() as u64;
            metrics.checkpoint_lag = unsaved_since
                .iter()
                .map(Instant::elapsed)
                .fold(metrics.checkpoint_lag, Duration::max);
            overdue_since = overdue_since.min(next_expiry.unwrap_or(now));
        }
        metrics.expiry_lag = metrics.expiry_lag.max(now.since(overdue_since));
    }

    /// The number of entries after the watermark, for each book of the whole store that has any.
    pub async fn checkpoint_backlog(&self) -> Result<Vec<u64>, Error> {
        let read = |store: Arc<dyn Store>, _| async move {
            store.progress(B::FAMILY, Scope::Reachable).await
        };
        let books = self.shared.call(RetryPolicy::BULK, read).await?;
        let behind = books.iter().map(|book| book.head.saturating_sub(book.watermark));
        Ok(behind.filter(|&entries| entries > 0).collect())
    }

    /// How many lanes are open.
    pub fn open_lanes(&self) -> usize {
        self.open.read().len()
    }

    /// Brings the book's lane up to date, and returns its head.
    pub(crate) async fn head(&self, name: &str) -> Result<u64, Error> {
        match self.read(name, Request::Head).await? {
            Answer::Head(n) => Ok(n),
            _ => unreachable!("the lane answers in kind"),
        }
    }

    pub(crate) fn store(&self, name: &str) -> BookStore {
        BookStore { shared: Arc::clone(&self.shared), book: BookId::new(B::FAMILY, name) }
    }

    pub(crate) fn mailbox(&self, name: &str) -> Option<Arc<Mailbox<B>>> {
        self.open.read().get(name).cloned()
    }

    async fn read(&self, name: &str, request: Request<B>) -> Result<Answer<B>, Error> {
        self.request(name, request).await.unwrap_or_else(|_| Err(Error::store_is_slow()))
    }

    fn request(&self, name: &str, request: Request<B>) -> AnswerReceiver<B> {
        let (job, receiver) = Job::new(request, Instant::now() + self.shared.config.max_wait);
        self.enqueue(name, std::iter::once(job));
        receiver
    }

    /// Queues the jobs while it holds the registry's lock, so that the lane cannot close between
    /// the look-up and the push.
    fn enqueue(&self, name: &str, jobs: impl ExactSizeIterator<Item = Job<B>>) {
        if let Err(error) = self.shared.check_open() {
            return jobs.for_each(|mut job| job.answer(Err(error.clone())));
        }
        let max_weight = self.shared.config.queue_weight;
        if let Some(mailbox) = self.open.read().get(name) {
            return mailbox.push(jobs, max_weight);
        }
        let mut open = self.open.write();
        if let Some(mailbox) = open.get(name) {
            return mailbox.push(jobs, max_weight);
        }
        if !open.make_room(name, self.shared.config.max_lanes) {
            return jobs.for_each(|mut job| job.answer(Err(Error::Overloaded)));
        }
        let Shared { metrics, queue_limit, config, .. } = &*self.shared;
        let mailbox = Mailbox::new(Arc::clone(metrics), Arc::clone(queue_limit), config.max_wait);
        let mailbox = Arc::new(mailbox);
        mailbox.push(jobs, max_weight);
        open.insert(name, Arc::clone(&mailbox));
        drop(open);
        self.shared.spawn(lane::run(Arc::clone(&self.open), self.store(name), mailbox));
    }
}

async fn reply<B: Book>(receiver: AnswerReceiver<B>) -> Result<B::Reply, Error> {
    // If the lane was shut down by force, it may already have sent the command to the store.
    match receiver.await.unwrap_or(Err(Error::OutcomeUnknown))? {
        Answer::Reply(reply) => Ok(reply),
        _ => unreachable!("the lane answers in kind"),
    }
}

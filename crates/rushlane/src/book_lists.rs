//! Lists of sales and of ledgers.

use std::time::Instant;

use futures_util::{StreamExt, TryStreamExt, stream};
use rushlane_core::{Book, Page, Rejection, check};
use rushlane_engine::{Error, Lanes};

use crate::paging::{Paging, cursor_of, truncate_to_page};
use crate::search::SEARCH_TIME;

const CONCURRENT_READS: usize = 32;
/// So many books are read in one step of a search, even for a short page.
const MIN_SEARCH_STEP: usize = 100;

/// Lists a family's books whose name matches one of `patterns`, each as `read` shows it. A book for which
/// `read` gives `None` is left out.
pub(crate) async fn list_books<B: Book, T, F: Future<Output = Result<Option<T>, Error>>>(
    lanes: &Lanes<B>,
    patterns: &[&str],
    paging: &Paging,
    read: impl Fn(String) -> F,
) -> Result<Page<T>, Error> {
    let list = async {
        let (mut after, mut step, mut found) = (paging.key()?, paging.limit, Vec::new());
        let give_up = Instant::now() + SEARCH_TIME;
        loop {
            let mut names = names_after(lanes, patterns, &after, step + 1).await?;
            let is_last = names.len() <= step;
            names.truncate(step);
            after = names.last().cloned().unwrap_or(after);
            let reads =
                stream::iter(names).map(|name| {
                    let read = read(name.clone());
                    async move {
                        unless_unavailable(read.await).map(|book| book.map(|book| (name, book)))
                    }
                });
            found.extend(
                reads
                    .buffered(CONCURRENT_READS)
                    .try_collect::<Vec<_>>()
                    .await?
                    .into_iter()
                    .flatten(),
            );
            if is_last || found.len() >= paging.limit || Instant::now() >= give_up {
                let Page { data, next, .. } =
                    truncate_to_page(found, paging.limit, |(name, _)| name);
                let next = next.or_else(|| (!is_last).then(|| cursor_of(&after)));
                return Ok(Page::new(data.into_iter().map(|(_, book)| book).collect(), next));
            }
            step = step.max(MIN_SEARCH_STEP);
        }
    };
    lanes.within_deadline(list).await
}

/// The first names after `after` that match one of `patterns`: at least `limit`, if there are that many.
async fn names_after<B: Book>(
    lanes: &Lanes<B>,
    patterns: &[&str],
    after: &str,
    limit: usize,
) -> Result<Vec<String>, Error> {
    let mut names = Vec::new();
    for pattern in patterns {
        let limit = if pattern.ends_with('*') { limit } else { 1 };
        let found = lanes.books(after.max(&just_before(pattern)), limit).await?;
        names.extend(
            found
                .iter()
                .map(|it| it.name().to_owned())
                .filter(|it| check::matches_pattern(pattern, it)),
        );
    }
    names.sort_unstable();
    names.dedup();
    Ok(names)
}

/// Skips a book whose creation did not succeed, or that is deleted or damaged, so that the others are
/// still listed.
fn unless_unavailable<T>(read: Result<Option<T>, Error>) -> Result<Option<T>, Error> {
    match read {
        Err(
            Error::Rejected(Rejection::NotFound { .. } | Rejection::Deleted { .. })
            | Error::Damaged(_),
        ) => Ok(None),
        read => read,
    }
}

/// A text that sorts before every name that matches `pattern`, and after every other name before them.
fn just_before(pattern: &str) -> String {
    let mut text = pattern.trim_end_matches('*').to_owned();
    let previous = text.pop().and_then(|last| char::from_u32(u32::from(last).checked_sub(1)?));
    // A tilde sorts after every character of a name.
    text.extend(previous.into_iter().flat_map(|previous| [previous, '~']));
    text
}

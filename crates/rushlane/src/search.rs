//! Lists with a filter that no index serves.

use std::time::{Duration, Instant};

use rushlane_core::{Page, PageBudget, Rejection, check};
use rushlane_engine::Error;
use serde::Serialize;

use crate::paging::{Paging, cursor_of};

/// How long a list looks for elements that pass its filter before it returns what it has.
pub(crate) const SEARCH_TIME: Duration = Duration::from_millis(300);

/// Fills a page with the elements of a list that pass `matches`. If that takes too long, the page is short.
pub(crate) async fn search<T: Serialize, F: Future<Output = Result<Page<T>, Error>>>(
    paging: &Paging,
    read: impl Fn(Paging) -> F,
    matches: impl Fn(&T) -> bool,
) -> Result<Page<T>, Error> {
    check::page_limit(paging.limit)?;
    let (give_up, mut data) = (Instant::now() + SEARCH_TIME, Vec::new());
    let mut budget = PageBudget::new(paging.limit);
    let mut at = paging.clone().limit(check::MAX_ELEMENTS);
    loop {
        let page = read(at.clone()).await?;
        let mut with_page = budget.clone();
        let is_surplus = |it: &T| matches(it) && !with_page.take(json_length(it));
        if let Some(surplus) = page.data.iter().position(is_surplus) {
            // The cursor must point at the last element that fits, so read a shorter page that ends there.
            at.limit = surplus;
            continue;
        }
        budget = with_page;
        data.extend(page.data.into_iter().filter(&matches));
        match page.next {
            Some(next) if !budget.is_full() && Instant::now() < give_up => at = at.after(next),
            next => return Ok(Page::new(data, next)),
        }
    }
}

/// Like [`search`], among the elements whose key starts with `prefix`. The list must be ordered by key, and
/// only that part of it is read.
pub(crate) async fn search_prefix<T: Serialize, F: Future<Output = Result<Page<T>, Error>>>(
    (prefix, key): (&str, fn(&T) -> &str),
    paging: &Paging,
    read: impl Fn(Paging) -> F,
    matches: impl Fn(&T) -> bool,
) -> Result<Page<T>, Error> {
    let start = paging.key()?.max(just_before(prefix)?);
    let read = |paging| {
        let page = read(paging);
        async move {
            let Page { data, next, .. } = page.await?;
            let is_past = |last: &T| key(last) > prefix && !key(last).starts_with(prefix);
            let next = next.filter(|_| !data.last().is_some_and(is_past));
            Ok(Page::new(data, next))
        }
    };
    let paging = paging.clone().after(cursor_of(&start));
    search(&paging, read, |it| key(it).starts_with(prefix) && matches(it)).await
}

/// A key that sorts before every key with this prefix, and after nearly every other key before them.
fn just_before(prefix: &str) -> Result<String, Rejection> {
    let mut key = prefix.to_owned();
    if let Some(last) = key.pop() {
        check::id("prefix", prefix)?;
        key.extend(('\0'..last).next_back().into_iter().flat_map(|previous| [previous, char::MAX]));
    }
    Ok(key)
}

fn json_length(element: &impl Serialize) -> usize {
    serde_json::to_vec(element).map_or(0, |json| json.len())
}

//! Reads each list of a book, a page at a time.

use std::time::Duration;

use anyhow::{Context, bail};
use futures_util::{StreamExt, stream};
use rushlane::ledger::{LedgerHandle, StatementFilter};
use rushlane::sale::{ClaimFilter, CodeFilter, Item, SaleHandle};
use rushlane::{Error, Event, Page, Paging};
use rushlane_core::check::{MAX_ELEMENTS, PAGE_BYTES};

use super::ledger_rows::{AccountMovement, RefundOfTransfer};
use super::rows::{Currency, Rows};
use super::sale_rows::{ClaimRefund, ItemCode};
use super::sink::Sink;
use crate::flags::TimeRange;

/// Most accounts have one page, so the first pages of this many are read together.
const CONCURRENT_STATEMENTS: usize = 64;

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum List {
    Claims,
    Items,
    Adjustments,
    Codes,
    Entries,
    Transfers,
    Accounts,
    Statement,
    Refunds,
    Events,
}

pub async fn write_sale(
    sink: &mut Sink<'_>,
    sale: &SaleHandle,
    list: Option<List>,
) -> anyhow::Result<()> {
    match list.unwrap_or(List::Claims) {
        List::Claims => {
            write_pages(sink, async |at| sale.claims(&ClaimFilter::default(), at).await).await
        }
        List::Items => write_pages(sink, async |at| sale.items(at).await).await,
        List::Adjustments => write_pages(sink, async |at| sale.adjustments(at).await).await,
        List::Codes => write_codes(sink, sale).await,
        List::Entries => write_pages(sink, async |at| sale.entries(at).await).await,
        List::Refunds => {
            let read = async |at: &Paging| {
                Ok(map(sale.refunds(at).await?, |(refund, claim)| ClaimRefund {
                    refund,
                    user: claim.user,
                }))
            };
            write_pages(sink, read).await
        }
        List::Events => {
            write_pages(sink, async |at| end_when_caught_up(sale.events(at, Duration::ZERO).await))
                .await
        }
        _ => bail!(
            "a sale has the lists claims, refunds, items, adjustments, codes, entries and events"
        ),
    }
}

/// `account` limits a statement to that account.
pub async fn write_ledger(
    sink: &mut Sink<'_>,
    ledger: &LedgerHandle,
    list: Option<List>,
    account: Option<&str>,
) -> anyhow::Result<()> {
    let settings = ledger.get().await?;
    sink.currency = Currency { name: settings.currency, scale: settings.scale.unwrap_or(0) };
    match list.unwrap_or(List::Transfers) {
        List::Transfers => write_pages(sink, async |at| ledger.transfers(at).await).await,
        List::Accounts => write_pages(sink, async |at| ledger.accounts(at).await).await,
        List::Statement => write_statements(sink, ledger, account).await,
        List::Refunds => {
            let read = async |at: &Paging| {
                Ok(map(ledger.refunds(at).await?, |(refund, transfer)| RefundOfTransfer {
                    refund,
                    transfer,
                }))
            };
            write_pages(sink, read).await
        }
        List::Events => {
            write_pages(sink, async |at| {
                end_when_caught_up(ledger.events(at, Duration::ZERO).await)
            })
            .await
        }
        _ => bail!("a ledger has the lists transfers, refunds, accounts, statement and events"),
    }
}

async fn write_codes(sink: &mut Sink<'_>, sale: &SaleHandle) -> anyhow::Result<()> {
    let read_items = async |at: &Paging| sale.items(at).await;
    let items = read_items(&first_page()).await?;
    sink.write(Vec::<ItemCode>::new())?;
    let write_items = async |items: Vec<Item>| {
        for sku in items.into_iter().filter(|item| item.has_codes).map(|item| item.sku) {
            let with_sku = |code| ItemCode { sku: sku.clone(), code };
            write_pages(sink, async |at| {
                Ok(map(sale.codes(&sku, &CodeFilter::default(), at).await?, with_sku))
            })
            .await?;
        }
        Ok(())
    };
    for_each_page(items, read_items, write_items).await
}

async fn write_statements(
    sink: &mut Sink<'_>,
    ledger: &LedgerHandle,
    account: Option<&str>,
) -> anyhow::Result<()> {
    let range = sink.range;
    let read_ids = async |at: &Paging| match account {
        Some(account) => Ok(Page::new(vec![ledger.account(account).await?.id], None)),
        None => Ok(map(ledger.accounts(at).await?, |account| account.id)),
    };
    let ids = read_ids(&first_page()).await?;
    sink.write(Vec::<AccountMovement>::new())?;
    let write_accounts = async |ids: Vec<String>| {
        let read_first =
            async |id: String| (statement_page(ledger, &id, range, &first_page()).await, id);
        let mut first_pages = stream::iter(ids).map(read_first).buffered(CONCURRENT_STATEMENTS);
        while let Some((first, id)) = first_pages.next().await {
            let read = async |at: &Paging| statement_page(ledger, &id, range, at).await;
            for_each_page(first?, read, async |rows| sink.write(rows)).await?;
        }
        Ok(())
    };
    for_each_page(ids, read_ids, write_accounts).await
}

async fn statement_page(
    ledger: &LedgerHandle,
    account: &str,
    range: TimeRange,
    at: &Paging,
) -> Result<Page<AccountMovement>, Error> {
    let filter = range.from.into_iter().fold(StatementFilter::default(), StatementFilter::from);
    let filter = range.to.into_iter().fold(filter, StatementFilter::to);
    loop {
        match ledger.statement(account, &filter, at).await {
            Err(Error::Preparing) => eprintln!("Still reading earlier movements from the journal"),
            read => {
                let page = read.map(|statement| Page::new(statement.data, statement.next))?;
                return Ok(map(page, |row| AccountMovement { account: account.to_owned(), row }));
            }
        }
    }
}

/// A page of events always has a `next` cursor. This removes it from a page that is not full, so
/// that the export ends once it has caught up.
fn end_when_caught_up(page: Result<Page<Event>, Error>) -> Result<Page<Event>, Error> {
    let Page { data, next, .. } = page?;
    let bytes: usize = data.iter().map(|event| event.data_json().len()).sum();
    let next = next.filter(|_| data.len() == MAX_ELEMENTS || bytes >= PAGE_BYTES);
    Ok(Page::new(data, next))
}

async fn write_pages<T: Rows>(
    sink: &mut Sink<'_>,
    read: impl AsyncFn(&Paging) -> Result<Page<T>, Error>,
) -> anyhow::Result<()> {
    for_each_page(read(&first_page()).await?, read, async |elements| sink.write(elements)).await
}

/// Passes `page` and every later one to `take`.
async fn for_each_page<T>(
    mut page: Page<T>,
    read: impl AsyncFn(&Paging) -> Result<Page<T>, Error>,
    mut take: impl AsyncFnMut(Vec<T>) -> anyhow::Result<()>,
) -> anyhow::Result<()> {
    loop {
        take(page.data).await?;
        let Some(next) = page.next else { return Ok(()) };
        page = read(&first_page().after(next)).await.context("the export is incomplete")?;
    }
}

fn first_page() -> Paging {
    Paging::default().limit(MAX_ELEMENTS)
}

fn map<T, U>(page: Page<T>, convert: impl Fn(T) -> U) -> Page<U> {
    Page::new(page.data.into_iter().map(convert).collect(), page.next)
}

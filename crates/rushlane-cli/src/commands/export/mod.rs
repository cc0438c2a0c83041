//! `rushlane export`: one list of one or several books.

mod cell;
mod csv;
mod ledger_rows;
mod lists;
mod rows;
mod sale_rows;
mod sink;
mod xlsx;

use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, bail, ensure};
use rushlane::{Error, Rejection, Rushlane};

use crate::books;
use crate::flags::{StoreFlags, TimeFlags};
use crate::output_file::OutputFile;
use crate::verdict::Verdict;
use lists::List;
use sink::{Format, Sink};

/// An export has no per-page deadline to meet, so a read may wait out a failover or a busy store.
const MAX_WAIT: Duration = Duration::from_secs(30);

#[derive(clap::Args)]
pub struct Args {
    /// The books: all sales or all ledgers, as sales/NAME or ledgers/NAME. A * at the end stands for any suffix
    #[arg(required = true, value_name = "BOOK")]
    book: Vec<String>,
    /// CSV and xlsx are made for spreadsheets; JSON Lines holds every value exactly [default: xlsx for a
    /// file named *.xlsx, or else csv]
    #[arg(long, env = "RUSHLANE_FORMAT")]
    format: Option<Format>,
    /// What to export [default: a sale's claims, a ledger's transfers]
    #[arg(long, env = "RUSHLANE_LIST")]
    list: Option<List>,
    /// With --list statement: only this account [default: every account]
    #[arg(long, value_name = "ID")]
    account: Option<String>,
    #[command(flatten)]
    times: TimeFlags,
    /// Write to this file, which appears only once it is complete [default: standard output]
    #[arg(long, short, env = "RUSHLANE_OUTPUT", value_name = "FILE")]
    output: Option<PathBuf>,
    #[command(flatten)]
    store: StoreFlags,
}

impl Args {
    fn format(&self) -> Format {
        let is_xlsx = self
            .output
            .as_deref()
            .and_then(Path::extension)
            .is_some_and(|it| it.eq_ignore_ascii_case("xlsx"));
        self.format.unwrap_or(if is_xlsx { Format::Xlsx } else { Format::Csv })
    }

    fn check(&self) -> anyhow::Result<()> {
        ensure!(
            self.account.is_none() || self.list == Some(List::Statement),
            "--account needs --list statement"
        );
        ensure!(
            self.format() != Format::Xlsx || self.output.is_some(),
            "xlsx needs a file; add -o FILE.xlsx"
        );
        let has_no_times =
            matches!(self.list, Some(List::Items | List::Codes | List::Entries | List::Accounts));
        ensure!(
            !(self.times.range()?.is_bounded() && has_no_times),
            "that list shows the present state, so it takes no --from or --to"
        );
        let families =
            Vec::from_iter(self.book.iter().map(|book| book.split_once('/').unwrap_or_default().0));
        ensure!(
            families.iter().all(|it| ["sales", "ledgers"].contains(it)),
            "the book must be sales/NAME or ledgers/NAME"
        );
        if families.windows(2).any(|pair| pair[0] != pair[1]) {
            bail!("sales and ledgers have different columns; export them separately");
        }
        Ok(())
    }
}

pub async fn run(args: Args) -> anyhow::Result<Verdict> {
    args.check()?;
    let options = args.store.options().existing_only().max_wait(MAX_WAIT);
    let rushlane = Rushlane::open_with(args.store.location(), options).await?;
    let exported = match &args.output {
        Some(path) => export_to_file(&rushlane, &args, path).await,
        None => export(&rushlane, &args, &mut io::stdout()).await,
    };
    rushlane.close().await;
    let is_broken_pipe = |error: &io::Error| error.kind() == ErrorKind::BrokenPipe;
    match exported {
        Err(error) if !error.downcast_ref().is_some_and(is_broken_pipe) => Err(error),
        _ => Ok(Verdict::Fine),
    }
}

async fn export_to_file(rushlane: &Rushlane, args: &Args, path: &Path) -> anyhow::Result<()> {
    let mut file = OutputFile::create(path, args.store.location())?;
    export(rushlane, args, file.file()).await?;
    file.finish()
}

async fn export(
    rushlane: &Rushlane,
    args: &Args,
    out: &mut (dyn Write + Send),
) -> anyhow::Result<()> {
    let mut sink = Sink::new(out, args.format(), args.times.range()?, args.times.timezone.clone());
    let may_be_several = args.book.len() > 1 || args.book[0].ends_with('*');
    let mut ids = args.book.clone();
    if may_be_several {
        let selected = books::select(rushlane, &args.book).await?.into_iter();
        ids = selected
            .filter(|it| it.is_named || !it.status.is_deleted)
            .map(|it| it.book.to_string())
            .collect();
        ensure!(!ids.is_empty(), "every book that matches is deleted");
        if let Some(account) = &args.account {
            ids = with_account(rushlane, ids, account).await?;
        }
    }
    for id in ids {
        sink.book = may_be_several.then(|| id.clone());
        match id.split_once('/').unwrap_or_default() {
            ("sales", name) => {
                lists::write_sale(&mut sink, &rushlane.sale(name), args.list).await?
            }
            (_, name) => {
                lists::write_ledger(
                    &mut sink,
                    &rushlane.ledger(name),
                    args.list,
                    args.account.as_deref(),
                )
                .await?
            }
        }
    }
    sink.finish()
}

/// Those of the books that have `account`. A sale stays, so that its export fails with the reason.
async fn with_account(
    rushlane: &Rushlane,
    ids: Vec<String>,
    account: &str,
) -> anyhow::Result<Vec<String>> {
    let mut kept = Vec::new();
    for id in ids {
        if let Some(name) = id.strip_prefix("ledgers/") {
            match rushlane.ledger(name).account(account).await {
                Err(Error::Rejected(Rejection::NotFound { .. })) => continue,
                read => _ = read.with_context(|| id.clone())?,
            }
        }
        kept.push(id);
    }
    ensure!(!kept.is_empty(), "none of those ledgers has the account {account:?}");
    Ok(kept)
}

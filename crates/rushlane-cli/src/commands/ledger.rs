//! `rushlane ledger`.

use http::Method;
use jiff::tz::TimeZone;
use serde::Serialize;
use serde_json::{Value, json};

use crate::api::{Api, ApiFlags, Object, path, with_query};
use crate::flags::TimeFlags;
use crate::output;
use crate::tables::{self, amount, text, time};
use crate::verdict::Verdict;

#[derive(clap::Args)]
#[command(
    after_help = "Tables show amounts in major units, such as 123.45. JSON has the API's whole numbers."
)]
pub struct Args {
    #[command(subcommand)]
    action: Action,
    /// Print JSON instead of a table
    #[arg(long, global = true, env = "RUSHLANE_JSON")]
    json: bool,
    #[command(flatten)]
    api: ApiFlags,
}

#[derive(clap::Subcommand)]
enum Action {
    /// List the ledgers.
    List {
        /// Only the names that start with this
        #[arg(long)]
        prefix: Option<String>,
        /// Only the first N [default: all]
        #[arg(long, value_name = "N")]
        limit: Option<usize>,
    },
    /// Show a ledger, or one of its accounts.
    Show {
        /// The ledger
        name: String,
        /// The account
        account: Option<String>,
    },
    /// Create a ledger.
    Create {
        /// The new ledger's name
        name: String,
        /// What the amounts count, such as CNY or points
        #[arg(long)]
        currency: Option<String>,
        /// The number of decimal places, such as 2 if amounts are in fen or cents
        #[arg(long, value_name = "N")]
        scale: Option<u64>,
    },
    /// List a ledger's accounts, with their balances.
    Accounts {
        /// The ledger
        name: String,
        /// Only the ids that start with this
        #[arg(long)]
        prefix: Option<String>,
        /// Only the accounts in this state
        #[arg(long, value_parser = ["open", "frozen", "closed"])]
        state: Option<String>,
        /// Only the first N [default: all]
        #[arg(long, value_name = "N")]
        limit: Option<usize>,
    },
    /// List an account's movements, each with the balance after it.
    Statement(StatementArgs),
}

#[derive(clap::Args)]
struct StatementArgs {
    /// The ledger
    name: String,
    /// The account
    account: String,
    #[command(flatten)]
    times: TimeFlags,
    /// Only the newest N, newest first [default: all, oldest first]
    #[arg(long, value_name = "N")]
    latest: Option<usize>,
}

pub async fn run(Args { action, json, api }: Args) -> anyhow::Result<Verdict> {
    let may_create = matches!(action, Action::Create { .. });
    Api::with(&api, may_create, async |api| act(api, action, json).await)
        .await
        .map(|()| Verdict::Fine)
}

async fn act(api: &Api, action: Action, as_json: bool) -> anyhow::Result<()> {
    match action {
        Action::List { prefix, limit } => {
            let ledgers = api.list("/v1/ledgers", &[("prefix", prefix.as_deref())], limit).await?;
            if as_json { output::json(&ledgers) } else { print_ledgers(&ledgers) }
        }
        Action::Show { name, account: None } => {
            let ledger = api.get(&path(&["ledgers", &name])?).await?;
            if as_json { output::json(&ledger) } else { print_ledgers(&[ledger]) }
        }
        Action::Show { name, account: Some(id) } => {
            let account = api.get(&path(&["ledgers", &name, "accounts", &id])?).await?;
            if as_json {
                output::json(&account)
            } else {
                print_accounts(api, &name, &[account]).await
            }
        }
        Action::Create { name, currency, scale } => {
            let body = json!({ "currency": currency, "scale": scale });
            let written = api.write(Method::PUT, &path(&["ledgers", &name])?, &body).await?;
            match (as_json, written.existed) {
                (true, existed) => {
                    output::json(&json!({ "ledger": written.object, "existed": existed }))
                }
                (false, true) => output::line(format_args!(
                    "The ledger {name} exists already. Nothing was changed."
                )),
                (false, false) => output::line(format_args!("Created the ledger {name}.")),
            }
        }
        Action::Accounts { name, prefix, state, limit } => {
            let filters = [("prefix", prefix.as_deref()), ("state", state.as_deref())];
            let accounts =
                api.list(&path(&["ledgers", &name, "accounts"])?, &filters, limit).await?;
            if as_json {
                output::json(&accounts)
            } else {
                print_accounts(api, &name, &accounts).await
            }
        }
        Action::Statement(args) => statement(api, &args, as_json).await,
    }
}

fn print_ledgers(ledgers: &[Object]) -> anyhow::Result<()> {
    let row = |it: &Object| {
        vec![
            text(&it["name"]),
            text(&it["currency"]),
            text(&it["scale"]),
            time(&it["created_at"], &TimeZone::UTC),
        ]
    };
    tables::print(&["LEDGER", "CURRENCY", ">SCALE", "CREATED"], ledgers.iter().map(row))
}

/// A ledger's scale and its currency.
async fn units(api: &Api, name: &str) -> anyhow::Result<(u64, String)> {
    let ledger = api.get(&path(&["ledgers", name])?).await?;
    Ok((
        ledger["scale"].as_u64().unwrap_or(0),
        output::printable(ledger["currency"].as_str().unwrap_or_default()),
    ))
}

async fn print_accounts(api: &Api, name: &str, accounts: &[Object]) -> anyhow::Result<()> {
    let (scale, currency) = units(api, name).await?;
    let row = |it: &Object| {
        let amounts = ["balance", "held", "available", "floor", "ceiling"]
            .map(|field| amount(&it[field], scale));
        [&[text(&it["id"]), text(&it["state"])], &amounts[..], std::slice::from_ref(&currency)]
            .concat()
    };
    let headings =
        ["ACCOUNT", "STATE", ">BALANCE", ">HELD", ">AVAILABLE", ">FLOOR", ">CEILING", "CURRENCY"];
    tables::print(&headings, accounts.iter().map(row))
}

#[derive(Serialize)]
struct Statement {
    opening_balance: Value,
    closing_balance: Value,
    data: Vec<Object>,
}

async fn statement(api: &Api, args: &StatementArgs, as_json: bool) -> anyhow::Result<()> {
    let range = args.times.range()?;
    let [from, to] = [range.from, range.to].map(|time| time.map(|it| it.to_string()));
    let route = path(&["ledgers", &args.name, "accounts", &args.account, "statement"])?;
    let filters =
        [("from", from.as_deref()), ("to", to.as_deref()), ("order", args.latest.map(|_| "desc"))];
    let first =
        api.get(&with_query(&route, &[&filters[..], &[("limit", Some("1"))]].concat())).await?;
    // The cursor keeps the later pages to the movements that these balances cover.
    let mut data: Vec<Object> = serde_json::from_str(&first["data"].to_string())?;
    if let Some(next) = first["next"].as_str() {
        data.extend(
            api.list_after(
                &route,
                &filters,
                Some(next),
                args.latest.map(|it| it.saturating_sub(1)),
            )
            .await?,
        );
    }
    data.truncate(args.latest.unwrap_or(usize::MAX));
    let [opening_balance, closing_balance] =
        ["opening_balance", "closing_balance"].map(|it| first[it].clone());
    if as_json {
        return output::json(&Statement { opening_balance, closing_balance, data });
    }
    let (scale, currency) = units(api, &args.name).await?;
    let zone = args.times.timezone.clone().unwrap_or(TimeZone::UTC);
    let row = |it: &Object| {
        let words = ["kind", "transfer", "counterparty"].map(|field| text(&it[field]));
        [
            &[time(&it["at"], &zone)],
            &words[..],
            &["amount", "balance"].map(|field| amount(&it[field], scale)),
        ]
        .concat()
    };
    tables::print(
        &["TIME", "KIND", "TRANSFER", "COUNTERPARTY", ">AMOUNT", ">BALANCE"],
        data.iter().map(row),
    )?;
    let [opening, closing] =
        [opening_balance, closing_balance].map(|it| format!("{} {currency}", amount(&it, scale)));
    output::line(format_args!(
        "\nOpening balance {}, closing balance {}",
        opening.trim_end(),
        closing.trim_end()
    ))
}

//! `rushlane demo`: a real sale, through the real server.

mod live_sale;

use std::net::Ipv4Addr;
use std::time::Duration;

use rushlane::VerifyMode;
use rushlane::sale::{NewItem, NewSale};
use serde_json::json;
use tokio_util::sync::CancellationToken;

use crate::commands::verify;
use crate::flags::StoreFlags;
use crate::output::{self, count};
use crate::scratch::{Interrupted, Scratch};
use crate::verdict::Verdict;
use rushlane_load::{self as load, Attempt, HttpShop, Plan, SKU, Shop};
use rushlane_server::{self as server, App, Limits};

const SALE: &str = "demo";
const BOTTLES: u64 = 100;
const BUYERS: u64 = 20_000;
const CLICKS_EACH: u64 = 3;
const CONNECTIONS: usize = 400;

#[derive(clap::Args)]
pub struct Args {
    /// Keep a sale running until Ctrl-C, to watch it in the web console
    #[arg(long, env = "RUSHLANE_CONSOLE", conflicts_with = "json")]
    console: bool,
    /// Print the result as JSON
    #[arg(long, env = "RUSHLANE_JSON")]
    json: bool,
    #[command(flatten)]
    store: StoreFlags,
}

pub async fn run(args: Args) -> anyhow::Result<Verdict> {
    if args.console {
        return match Scratch::with(&args.store, "demo", live_sale::run).await {
            Err(error) if error.is::<Interrupted>() => Ok(Verdict::Fine),
            result => result,
        };
    }
    Scratch::with(&args.store, "demo", async |scratch| sell(scratch, args.json).await).await
}

/// Each buyer double-clicks, which repeats an order, and then tries a second order.
fn click(number: u64) -> Attempt {
    let (buyer, attempt) = (number / CLICKS_EACH, number % CLICKS_EACH);
    Attempt { id: format!("order-{buyer}-{}", attempt / 2), user: format!("buyer-{buyer}") }
}

async fn sell(scratch: &Scratch, as_json: bool) -> anyhow::Result<Verdict> {
    let rushlane = scratch.open().await?;
    let listener = server::bind((Ipv4Addr::LOCALHOST, 0).into())?;
    let url = format!("http://{}", listener.local_addr()?);
    let stop = CancellationToken::new();
    let app = App::new(rushlane.clone(), Default::default(), Vec::new(), &[], Limits::default());
    let server = tokio::spawn(server::serve(listener, None, app, stop.clone().cancelled_owned()));
    let stop = stop.drop_guard();

    let sale = rushlane.sale(SALE);
    sale.create(NewSale::new([NewItem::new(SKU, BOTTLES).per_user(1)])).await?;
    if !as_json {
        output::line(format_args!(
            "{} buyers race for {BOTTLES} bottles, one per buyer. Each clicks {CLICKS_EACH} times.\n\
             Server {url}, on the scratch {rushlane}\n",
            count(BUYERS)
        ))?;
    }
    let plan = Plan {
        label: "selling".to_owned(),
        buyers: CONNECTIONS,
        duration: Duration::from_secs(120),
        attempts: Some(BUYERS * CLICKS_EACH),
        rate: None,
        batch: 1,
        attempt: click,
    };
    let shop = HttpShop::new(&url, SALE, None)?;
    let tally = load::run(&plan, shop.clone()).await?;
    let totals = shop.totals().await?;
    drop(stop);
    server.await?;

    sale.flush().await?;
    let audit = rushlane.verify(&format!("sales/{SALE}"), VerifyMode::Check).await?;
    let is_exact = audit.is_clean() && [tally.won, totals.claims, totals.deducted] == [BOTTLES; 3];
    let latency = tally.latency_of_all();
    if as_json {
        output::json(&json!({
            "ok": is_exact,
            "bottles": BOTTLES,
            "buyers": BUYERS,
            "winners": tally.won,
            "replays": tally.replayed,
            "limit_reached": tally.limit_reached,
            "sold_out": tally.sold_out,
            "given_up": tally.given_up,
            "seconds": tally.elapsed.as_secs_f64(),
            "latency": latency,
            "audit": audit,
        }))?;
        return Ok(Verdict::fine_if(is_exact));
    }
    let rows = [
        ("Winners", tally.won),
        ("Winners' repeat clicks, replayed", tally.replayed),
        ("Refused: one per buyer", tally.limit_reached),
        ("Refused: sold out", tally.sold_out),
        ("Unanswered", tally.given_up),
    ];
    output::line(output::table(
        &rows.map(|(label, number)| vec![label.to_owned(), count(number)]),
    ))?;
    output::line(format_args!(
        "\n{} answers in {:.1} s. Latency: p50 {:.1} ms, p99 {:.1} ms, max {:.1} ms.\n\nAudit of {}\n",
        count(tally.answers()),
        tally.elapsed.as_secs_f64(),
        latency.p50_ms,
        latency.p99_ms,
        latency.max_ms,
        verify::describe(&audit)
    ))?;
    let verdict = if is_exact { "The books balance" } else { "THE BOOKS DO NOT BALANCE" };
    output::line(format_args!("{verdict}: {} of {BOTTLES} bottles sold.", totals.deducted))?;
    output::line("To watch a sale in the browser: rushlane demo --console")?;
    Ok(Verdict::fine_if(is_exact))
}

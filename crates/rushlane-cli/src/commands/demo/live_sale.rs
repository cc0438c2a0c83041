//! `rushlane demo --console`: a long-running sale, with waves of buyers who confirm their hold,
//! release it or let it expire.

use std::net::Ipv4Addr;
use std::time::Duration;

use futures_util::future::join_all;
use rushlane::sale::{Delta, NewClaim, NewItem, NewSale, SaleHandle};
use tokio::task::JoinSet;
use tokio::time::{Instant, MissedTickBehavior, interval, sleep};

use crate::output;
use crate::scratch::Scratch;
use crate::verdict::Verdict;
use rushlane_server::{self as server, App, Limits};

const SALE: &str = "double11";
const DEFAULT_PORT: u16 = 8711;
/// Each item's SKU, its units per round, and its weight in the buyers' random choice.
const ITEMS: [(&str, u64, usize); 4] = [
    ("moutai-53", 3_000, 4),
    ("phone-pro", 9_000, 3),
    ("sneakers", 16_000, 2),
    ("coupon-50", 30_000, 3),
];
const HOLD_SECONDS: u64 = 8;
const TICK: Duration = Duration::from_millis(20);
const ROUND_DURATION: Duration = Duration::from_secs(75);
/// The number of rounds is limited so that a forgotten demo does not fill the disk.
const ROUNDS: u32 = 24;
const MAX_WAVES_IN_FLIGHT: usize = 200;

pub async fn run(scratch: &Scratch) -> anyhow::Result<Verdict> {
    let rushlane = scratch.open().await?;
    let bind = |port| server::bind((Ipv4Addr::LOCALHOST, port).into());
    let listener = bind(DEFAULT_PORT).or_else(|_| bind(0))?;
    let sale = rushlane.sale(SALE);
    let items = ITEMS.map(|(sku, units, _)| NewItem::new(sku, units).per_user(1));
    sale.create(NewSale::new(items).hold_seconds(HOLD_SECONDS)).await?;
    output::line(format_args!(
        "Open http://{}/ to watch the sale {SALE}. Ctrl-C ends it.",
        listener.local_addr()?
    ))?;
    let app = App::new(rushlane.clone(), Default::default(), Vec::new(), &[], Limits::default());
    tokio::join!(server::serve(listener, None, app, std::future::pending()), run_buyers(sale));
    Ok(Verdict::Fine)
}

async fn run_buyers(sale: SaleHandle) {
    let (mut ticks, mut waves, mut orders) = (interval(TICK), JoinSet::new(), 0..0);
    ticks.set_missed_tick_behavior(MissedTickBehavior::Skip);
    for round in 0..ROUNDS {
        if round > 0 {
            let lines = ITEMS.map(|(sku, units, _)| Delta::new(sku, units.cast_signed()));
            _ = sale.adjust(&format!("drop-{round}"), lines.into()).await;
        }
        let start = Instant::now();
        while start.elapsed() < ROUND_DURATION {
            ticks.tick().await;
            while waves.try_join_next().is_some() {}
            // The rate peaks early and then decays, with a small oscillation on top.
            let seconds = start.elapsed().as_secs_f64();
            let rush = 4_500.0 * (seconds / 3.0).min(1.0) * (-seconds / 22.0).exp();
            let per_second = (250.0 + rush) * (1.0 + 0.2 * (seconds / 1.7).sin());
            orders = orders.end..orders.end + (per_second * TICK.as_secs_f64()) as u64;
            if waves.len() < MAX_WAVES_IN_FLIGHT {
                waves.spawn(join_all(orders.clone().map(|order| buy(sale.clone(), order))));
            }
        }
    }
    _ = output::line("The buyers have gone home. The console stays open.");
}

async fn buy(sale: SaleHandle, order: u64) {
    let mut choices = ITEMS.iter().flat_map(|(sku, _, weight)| std::iter::repeat_n(*sku, *weight));
    let sku = choices
        .nth(fastrand::usize(..ITEMS.iter().map(|it| it.2).sum::<usize>()))
        .unwrap_or_default();
    let (id, user) = (format!("order-{order}"), format!("buyer-{}", fastrand::u32(..200_000)));
    if sale.claim(&id, NewClaim::one(user, sku)).await.is_ok() {
        sleep(Duration::from_millis(fastrand::u64(300..2_500))).await;
        _ = match fastrand::u8(..10) {
            0 => return,
            1 => sale.release(&id).await,
            _ => sale.confirm(&id).await,
        };
    }
}

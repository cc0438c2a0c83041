//! The simulated sale's items, and the requests that clients send to it.

use std::collections::BTreeMap;

use fastrand::Rng;

use crate::models::hold::SettleAction;

pub const STARTS_AT: i64 = 1_400;
pub const PER_USER: u64 = 12;
/// Each item's SKU, first total, and limit per user. All but the last come with the sale.
pub const ITEMS: [(&str, u64, u64); 5] = [
    ("endless", 1 << 40, 99),
    ("adjusted", 12, 4),
    ("edited", 8, 2),
    ("coded", 0, 2),
    ("late", 3, 1),
];
pub const ADJUSTED: usize = 1;
pub const EDITED: usize = 2;
pub const CODED: usize = 3;
pub const LATE: usize = 4;

/// Requests of the same kind with the same number are equal, and different requests cause different
/// events. That lets the auditor match each event to its request.
#[derive(Clone, Debug, Hash)]
pub enum Request {
    Create,
    AddItem,
    Claim {
        id: String,
        order: Order,
    },
    Settle {
        id: String,
        action: SettleAction,
    },
    /// Refunds one unit of the item, or else all that is left.
    Refund {
        id: String,
        item: Option<usize>,
        restock: bool,
    },
    Adjust {
        delta: i64,
    },
    SetTotal {
        version: u64,
    },
    Pause(bool),
    AddCodes {
        count: usize,
    },
    ReadItem(usize),
    ReadClaim(String),
    ReadClaimsOf(String),
}

#[derive(Clone, Debug, Default, Hash, PartialEq)]
pub struct Order {
    pub user: String,
    /// Quantities by index into [`ITEMS`]. The quantity of the item with codes is always 1.
    pub lines: BTreeMap<usize, u64>,
    pub hold_seconds: Option<u64>,
    pub code: Option<String>,
    /// The version that the `EDITED` item must have.
    pub expected_version: Option<u64>,
}

pub fn sku(item: usize) -> &'static str {
    ITEMS[item].0
}

pub fn total_at(version: u64) -> u64 {
    version % 7 * 3
}

pub fn codes(count: usize) -> impl Iterator<Item = String> {
    (0..count).map(move |index| format!("K{count}-{index}"))
}

pub fn refund_id(item: Option<usize>, restock: bool) -> String {
    format!("{}-{restock}", item.map_or("rest", sku))
}

pub fn random_order(number: u64, is_conflicting: bool) -> Order {
    let mut rng = Rng::with_seed(number * 2 + u64::from(is_conflicting));
    let lines = (0..rng.u8(1..3)).map(|_| rng.usize(..ITEMS.len())).collect::<Vec<_>>();
    let lines = lines.into_iter().map(|item| (item, if item == CODED { 1 } else { rng.u64(1..3) }));
    let lines: BTreeMap<_, _> = lines.collect();
    Order {
        user: format!("{}{}", if is_conflicting { "v" } else { "u" }, rng.u8(..15)),
        hold_seconds: Some(rng.u64(..4)).filter(|seconds| (1..3).contains(seconds)),
        code: (lines.contains_key(&CODED) && rng.bool()).then(|| format!("K62-{}", rng.u8(..8))),
        expected_version: (lines.contains_key(&EDITED) && rng.u8(..4) == 0).then(|| rng.u64(1..9)),
        lines,
    }
}

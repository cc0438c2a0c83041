//! The simulated ledger's accounts, and the requests that clients send to it.

use fastrand::Rng;

use crate::models::hold::SettleAction;

/// Each account's name and floor. Half of all payments go to the shop.
pub const ACCOUNTS: [(&str, Option<i64>); 5] =
    [("bank", None), ("shop", Some(0)), ("ann", Some(0)), ("bo", Some(0)), ("credit", Some(-20))];
pub const BANK: usize = 0;
pub const SHOP: usize = 1;

#[derive(Clone, Debug, Hash)]
pub enum Request {
    Create,
    Open(usize),
    Pay { id: String, order: Order },
    Settle { id: String, action: SettleAction },
    Refund { id: String, amount: Option<u64> },
    ReadAccount(usize),
    ReadTransfer(String),
    ReadHistory(usize),
}

#[derive(Clone, Copy, Debug, Default, Hash, PartialEq)]
pub struct Order {
    pub from: usize,
    pub to: usize,
    pub amount: u64,
    pub hold_seconds: Option<u64>,
    pub from_version: Option<u64>,
}

pub fn name(account: usize) -> &'static str {
    ACCOUNTS[account].0
}

pub fn refund_id(amount: Option<u64>) -> String {
    format!("r{}", amount.unwrap_or(0))
}

pub fn random_order(number: u64) -> Order {
    let mut rng = Rng::with_seed(number);
    let from = rng.usize(..ACCOUNTS.len());
    let other = (from + rng.usize(1..ACCOUNTS.len())) % ACCOUNTS.len();
    Order {
        from,
        to: if from > SHOP && rng.bool() { SHOP } else { other },
        amount: rng.u64(1..if from == BANK { 40 } else { 12 }),
        hold_seconds: Some(rng.u64(..4)).filter(|seconds| (1..3).contains(seconds)),
        from_version: (rng.u8(..10) == 0).then(|| rng.u64(1..9)),
    }
}

//! The kinds of work on which the systems are compared.

use std::time::Duration;

use crate::load::driver::Plan;
use crate::settings;
use crate::stats::thousands;

#[derive(Clone, Copy, PartialEq)]
pub enum Work {
    OneSale,
    ManySales,
    /// Every order is held first. When all are held, each is confirmed.
    PayLater,
}

impl Work {
    pub fn sales(self) -> u64 {
        if self == Self::ManySales { settings::sales(1_000) } else { 1 }
    }

    /// The claims or the holds.
    pub fn plan(self, clients: u64, batch: u64, time_limit: Duration) -> Plan {
        let count = settings::count(if self == Self::PayLater { 100_000 } else { 200_000 });
        Plan { numbers: 0..count, time_limit, clients, batch }
    }

    pub fn title(self) -> String {
        match self {
            Self::OneSale => "Claims on one sale".to_owned(),
            Self::ManySales => format!("Claims over {} sales", thousands(self.sales() as f64)),
            Self::PayLater => "Orders that are held, and confirmed later".to_owned(),
        }
    }
}

/// Confirms each of the `holds` that `plan` has placed, however long that takes.
pub fn confirming(plan: &Plan, holds: u64) -> Plan {
    Plan { clients: plan.clients, batch: plan.batch, ..Plan::singles(holds) }
}

//! What the tasks of a run share, and the requests that they send.

use std::time::Duration;

use parking_lot::Mutex;
use tokio::time::Instant;

use super::checkpoints::Checkpoints;
use super::counts::Counter;
use super::instances::{Call, Instances, Sale};
use super::orders::Order;
use super::plan::Plan;
use crate::SKU;

const ORDER_PREFIX: &str = "order-";

pub struct Run {
    pub plan: Plan,
    pub instances: Instances,
    pub sales: Vec<Sale>,
    pub orders: Vec<Order>,
    pub start: Instant,
    pub claims: Mutex<Counter>,
    pub confirms: Mutex<Counter>,
    pub reads: Mutex<Counter>,
    pub checkpoints: Checkpoints,
}

impl Run {
    /// The time after the start at which an order's claim is due.
    pub fn claim_due(&self, number: usize) -> Duration {
        Duration::from_secs(number as u64).div_f64(self.plan.rate as f64)
    }

    pub fn sale_of(&self, number: usize) -> &Sale {
        &self.sales[self.orders[number].sale as usize]
    }

    /// Returns the number of the order that has this claim id, if it belongs to this sale.
    pub fn find_order(&self, sale: &str, id: &str) -> Option<usize> {
        let number = id.strip_prefix(ORDER_PREFIX)?.parse().ok()?;
        (number < self.orders.len() && self.sale_of(number).name == sale).then_some(number)
    }

    /// Names an order in a message.
    pub fn describe(&self, number: usize) -> String {
        format!("{ORDER_PREFIX}{number} of {}", self.sale_of(number).name)
    }

    pub fn user(&self, number: usize) -> String {
        format!("user-{}", self.orders[number].buyer)
    }

    pub fn claim(&self, number: usize) -> Call {
        let (sale, user) = (&self.sale_of(number).name, self.user(number));
        let body = format!(r#"{{"user":"{user}","items":[{{"sku":"{SKU}"}}]}}"#);
        Call::put(format!("/v1/sales/{sale}/claims/{ORDER_PREFIX}{number}"), body)
    }

    pub fn confirm(&self, number: usize) -> Call {
        let sale = &self.sale_of(number).name;
        Call::post(format!("/v1/sales/{sale}/claims/{ORDER_PREFIX}{number}/confirm"))
    }
}

/// The read of a product page, which accepts an answer that is a second old.
pub fn stock_read(sale: &Sale) -> Call {
    Call::get(format!("/v1/sales/{}/items/{SKU}?max_age=1", sale.name))
}

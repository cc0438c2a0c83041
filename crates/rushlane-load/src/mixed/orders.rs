//! The orders of a run: what each buyer will do, and what has become of it.

use fastrand::Rng;
use parking_lot::Mutex;
use rushlane::sale::ClaimState;
use tokio::time::Instant;

const PAYING_SHARE: f64 = 0.7;
const RETURNING_SHARE: f64 = 0.3;

/// One claim, with its payment if there is one. Its number is its position in the run.
pub struct Order {
    pub sale: u32,
    /// The number of this buyer's first order.
    pub buyer: u32,
    pub pays: bool,
    pub history: Mutex<History>,
}

/// What the responses, the relay and the audit have shown about an order.
#[derive(Clone, Default)]
pub struct History {
    pub claim: Effect,
    pub confirm: Effect,
    pub acknowledged_at: Option<Instant>,
    /// Whether the time to pay has come. A claim that wins after that is confirmed at once.
    pub is_payment_due: bool,
    /// The hash of the id of the `claim.held` event that the relay delivered.
    pub held_event: Option<u32>,
    /// The same for the event that ended the hold, with the state that it announced.
    pub final_event: Option<(u32, ClaimState)>,
    pub stored: Option<ClaimState>,
}

/// What the responses say that a write did.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Effect {
    /// It was not sent, or was turned down.
    #[default]
    Nothing,
    Unknown,
    Acknowledged,
}

/// Zipf's distribution: the sale of rank n is chosen 1/n times as often as the first.
pub struct Popularity {
    cumulative_weights: Vec<f64>,
}

impl Popularity {
    pub fn new(sales: u32) -> Self {
        let add = |sum: &mut f64, rank| {
            *sum += 1.0 / f64::from(rank);
            Some(*sum)
        };
        Self { cumulative_weights: (1..=sales).scan(0.0, add).collect() }
    }

    pub fn pick(&self, random: &mut Rng) -> usize {
        let point = random.f64() * self.cumulative_weights.last().unwrap_or(&0.0);
        self.cumulative_weights.partition_point(|&sum| sum < point)
    }
}

/// A buyer returns to the same sale, because each sale keeps its own record of a buyer.
pub fn generate(count: u32, sales: u32, random: &mut Rng) -> Vec<Order> {
    let popularity = Popularity::new(sales);
    let mut buyers = vec![Vec::new(); sales as usize];
    let order = |number| {
        let sale = popularity.pick(random);
        let earlier = &mut buyers[sale];
        let buyer = if !earlier.is_empty() && random.f64() < RETURNING_SHARE {
            earlier[random.usize(..earlier.len())]
        } else {
            earlier.push(number);
            number
        };
        let pays = random.f64() < PAYING_SHARE;
        Order { sale: sale as u32, buyer, pays, history: Mutex::default() }
    };
    (0..count).map(order).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn orders_have_the_stated_shares() {
        let orders = generate(100_000, 500, &mut Rng::with_seed(1));
        let percent = |is_counted: &dyn Fn(u32, &Order) -> bool| {
            let count = (0..).zip(&orders).filter(|(number, it)| is_counted(*number, it)).count();
            (count + 500) / 1_000
        };
        assert_eq!(percent(&|_, it| it.pays), 70);
        assert_eq!(percent(&|number, it| it.buyer != number), 30);
        // The weights of 500 sales add up to 6.79, those of the first 10 to 2.93, and those of the
        // first 250 to 6.10.
        assert_eq!([1, 10, 250].map(|first| percent(&|_, it| it.sale < first)), [15, 43, 90]);
        assert!(orders.iter().all(|it| orders[it.buyer as usize].sale == it.sale));
    }
}

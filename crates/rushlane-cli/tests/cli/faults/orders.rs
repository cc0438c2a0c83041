//! The orders that the clients place, and which events are consistent with the answers to an order.

use std::time::Duration;

use serde_json::{Value, json};

use crate::support::basket;

/// Takes the place of an HTTP status when a request got no answer.
pub const NO_ANSWER: u16 = 0;
/// The stock of the item `scarce`, and the balance of the account `scarce`. Both run out.
pub const SCARCE_STOCK: u64 = 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Book {
    Sale,
    Ledger,
}

/// What a client does with its order.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Plan {
    Immediate,
    Confirm,
    Release,
    /// The client lets its hold expire.
    Abandon,
    /// The client confirms its one-second hold after this pause, and so races with the expiry.
    ConfirmLate(Duration),
}

/// A claim or a transfer. Its number is its id, and everything else is derived from that number.
#[derive(Clone, Copy, Debug)]
pub struct Order {
    pub book: Book,
    pub number: u64,
}

/// The attempts at one request.
#[derive(Debug)]
pub struct Attempts {
    pub statuses: Vec<u16>,
    /// The body of the last answer.
    pub body: Value,
}

/// All the answers that a client received about one order.
#[derive(Debug)]
pub struct Outcome {
    pub order: Order,
    pub placed: Attempts,
    /// The verb, `confirm` or `release`, and its answers.
    pub settled: Option<(&'static str, Attempts)>,
}

impl Book {
    pub const ALL: [Self; 2] = [Self::Sale, Self::Ledger];

    pub fn name(self) -> &'static str {
        match self {
            Self::Sale => "sales/s",
            Self::Ledger => "ledgers/l",
        }
    }

    /// Returns what an order is called in this book.
    pub fn noun(self) -> &'static str {
        match self {
            Self::Sale => "claim",
            Self::Ledger => "transfer",
        }
    }

    pub fn events_path(self) -> String {
        format!("/v1/{}/events", self.name())
    }

    pub fn orders_path(self) -> String {
        format!("/v1/{}/{}s", self.name(), self.noun())
    }
}

impl Order {
    pub fn path(self) -> String {
        format!("{}/{}", self.book.orders_path(), self.number)
    }

    pub fn plan(self) -> Plan {
        match self.number % 7 {
            0 => Plan::Confirm,
            1 => Plan::Release,
            2 => Plan::Abandon,
            3 => Plan::ConfirmLate(Duration::from_millis(700 + self.number % 11 * 50)),
            _ => Plan::Immediate,
        }
    }

    pub fn wants_scarce(self) -> bool {
        self.number.is_multiple_of(8)
    }

    /// Every fifth claim has the same buyer as the claim before it, which tests the limit of one
    /// each.
    pub fn user(self) -> String {
        format!("u{}", self.number - u64::from(self.number % 5 == 4))
    }

    pub fn amount(self) -> u64 {
        if self.wants_scarce() { 1 } else { 1 + self.number % 3 }
    }

    pub fn request(self) -> Value {
        let mut request = match (self.book, self.wants_scarce()) {
            (Book::Sale, false) => basket(&self.user(), &[("x", 1)]),
            (Book::Sale, true) => basket(&self.user(), &[("x", 1), ("scarce", 1)]),
            (Book::Ledger, is_scarce) => {
                let from = if is_scarce { "scarce" } else { "bank" };
                json!({ "from": from, "to": "shop", "amount": self.amount() })
            }
        };
        match self.plan() {
            Plan::Immediate => {}
            Plan::Confirm | Plan::Release => request["hold_seconds"] = 2.into(),
            Plan::Abandon | Plan::ConfirmLate(_) => request["hold_seconds"] = 1.into(),
        }
        request
    }

    fn may_be_refused_with(self, code: &str) -> bool {
        match (self.book, code) {
            (Book::Sale, "sold_out") | (Book::Ledger, "insufficient_funds") => self.wants_scarce(),
            (Book::Sale, "limit_reached") => self.number % 5 >= 3,
            _ => false,
        }
    }
}

impl Attempts {
    pub fn has_succeeded(&self) -> bool {
        matches!(self.statuses.last(), Some(200 | 201))
    }

    /// Whether an attempt may have taken effect without the client knowing, or may still do so.
    pub fn has_unknown_outcome(&self) -> bool {
        self.statuses.iter().any(|status| matches!(*status, NO_ANSWER | 504))
    }

    /// Returns the `state` after a success, the `code` of a refusal, or `nothing done` after a 503.
    pub fn result(&self) -> &str {
        match self.statuses.last() {
            Some(200 | 201) => self.body["state"].as_str().unwrap(),
            Some(409) => self.body["code"].as_str().unwrap(),
            _ => "nothing done",
        }
    }
}

impl Outcome {
    /// Returns the sequences of events that agree with the answers, once every hold has ended. The
    /// list is empty if an answer is wrong whatever the events are.
    pub fn allowed_histories(&self) -> &'static [&'static str] {
        let Self { order, placed, settled } = self;
        let settled = settled.as_ref().map(|(verb, attempts)| (*verb, attempts.result()));
        let is_immediate = order.plan() == Plan::Immediate;
        if placed.has_succeeded() {
            let is_true_replay =
                placed.statuses.last() == Some(&201) || placed.has_unknown_outcome();
            return match (placed.result(), settled) {
                _ if !is_true_replay => &[],
                ("confirmed", None) if is_immediate => &["confirmed"],
                _ if is_immediate => &[],
                ("held", Some(("confirm", "confirmed"))) => &["held confirmed"],
                ("held", Some(("release", "released"))) => &["held released"],
                (
                    "held" | "expired",
                    None
                    | Some(
                        (_, "nothing done") | ("confirm", "hold_expired") | ("release", "expired"),
                    ),
                ) => &["held expired"],
                _ => &[],
            };
        }
        match (placed.result(), settled) {
            ("nothing done", None) => &[""],
            (code, _) if !order.may_be_refused_with(code) => &[],
            ("insufficient_funds", None) => &["refused"],
            (_, None) => &[""],
            // The refusal came after an attempt with an unknown outcome, which may have succeeded
            // before the release.
            (_, Some((_, "released"))) if is_immediate => &["released"],
            (_, Some((_, "wrong_state"))) if is_immediate => &["confirmed"],
            _ if is_immediate => &[],
            (_, Some((_, "released"))) => &["released", "held released"],
            (_, Some((_, "expired"))) => &["held expired"],
            _ => &[],
        }
    }

    pub fn all_attempts(&self) -> impl Iterator<Item = &Attempts> {
        [&self.placed].into_iter().chain(self.settled.as_ref().map(|(_, attempts)| attempts))
    }
}

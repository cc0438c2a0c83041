//! A sale, as plainly as it can be written: every figure is counted from the claims.

use std::collections::BTreeMap;

use fastrand::Rng;
use rushlane_core::sale::records::{ClaimRecord, ItemRecord};
use rushlane_core::sale::{Command, Line, NewClaim, NewItem, NewSale, Reply, SaleBook};
use rushlane_core::{Kind, Millis, Record, Rejection};
use serde_json::{Value, json};

use crate::model::{Decision, Model, describe_rejection, words};

const STARTS_AT: i64 = 1_400;
const PER_USER: u64 = 12;
/// Each item's SKU, total, and limit per user. The first two come with the sale.
const ITEMS: [(&str, u64, u64); 4] =
    [("endless", 1 << 40, 99), ("a", 60, 4), ("b", 25, 2), ("c", 5, 1)];

#[derive(Clone, Debug, Hash)]
pub enum Request {
    Create,
    AddItem(usize),
    Claim { id: String, order: Order },
    ReadItem(usize),
    ReadClaim(String),
    ReadClaimsOf(String),
}

#[derive(Clone, Debug, Hash, PartialEq)]
pub struct Order {
    user: String,
    /// Quantities by index into [`ITEMS`].
    lines: BTreeMap<usize, u64>,
}

#[derive(Clone, Default)]
pub struct SaleModel {
    /// The version of each item that exists. It is empty until the sale does.
    versions: BTreeMap<usize, u64>,
    /// Oldest first.
    claims: Vec<(String, Order)>,
}

fn sku(item: usize) -> &'static str {
    ITEMS[item].0
}

fn new_item(item: usize) -> NewItem {
    NewItem::new(sku(item), ITEMS[item].1).per_user(ITEMS[item].2)
}

impl Order {
    fn describe(&self) -> String {
        let lines = self.lines.iter().map(|(&item, quantity)| format!(" {} {quantity}", sku(item)));
        format!("{} confirmed{}", self.user, lines.collect::<String>())
    }
}

fn describe_claim(claim: &Value) -> String {
    let lines = claim["items"].as_array().into_iter().flatten();
    let lines = lines.map(|line| format!(" {}", words(line, &["sku", "quantity"])));
    words(claim, &["user", "state"]) + &lines.collect::<String>()
}

fn describe_item(item: &Value) -> String {
    words(item, &["total", "available", "held", "sold", "version"])
}

impl SaleModel {
    fn units(&self, user: Option<&str>, item: Option<usize>) -> u64 {
        let orders = self.claims.iter().filter(|(_, it)| user.is_none_or(|user| it.user == user));
        let lines = orders.flat_map(|(_, order)| &order.lines);
        lines
            .filter(|(line, _)| item.is_none_or(|item| **line == item))
            .map(|(_, units)| units)
            .sum()
    }

    fn available(&self, item: usize) -> u64 {
        ITEMS[item].1 - self.units(None, Some(item))
    }

    fn item(&self, item: usize) -> Option<String> {
        let (total, available) = (ITEMS[item].1, self.available(item));
        let version = self.versions.get(&item)?;
        Some(format!("{total} {available} 0 {} {version}", total - available))
    }

    fn find(&self, id: &str) -> Option<&Order> {
        self.claims.iter().find(|(known, _)| known == id).map(|(_, order)| order)
    }

    fn with_items(&self, answer: &str, mut events: Vec<String>, items: &[usize]) -> Decision<Self> {
        let mut next = self.clone();
        next.versions.extend(items.iter().map(|&item| (item, 1)));
        events.extend(items.iter().map(|&item| format!("item.created {}", sku(item))));
        Decision { answer: answer.to_owned(), change: Some((next, events)) }
    }

    fn refusal(&self, order: &Order) -> Option<String> {
        let user = Some(order.user.as_str());
        let mut lines = order.lines.iter().map(|(&item, &quantity)| (item, quantity));
        if lines.clone().any(|(item, _)| !self.versions.contains_key(&item)) {
            return Some("not_found".to_owned());
        }
        if lines.clone().any(|(item, units)| self.units(user, Some(item)) + units > ITEMS[item].2)
            || self.units(user, None) + order.lines.values().sum::<u64>() > PER_USER
        {
            return Some("limit_reached".to_owned());
        }
        let (short, _) = lines.find(|&(item, units)| units > self.available(item))?;
        Some(format!("sold_out {}", self.available(short)))
    }

    fn claim(&self, id: &str, order: &Order, now: i64) -> Decision<Self> {
        match self.find(id) {
            Some(known) if known == order => {
                return Decision::unchanged(format!("claim {}", known.describe()));
            }
            Some(_) => return Decision::unchanged("id_reused"),
            None if now < STARTS_AT => return Decision::unchanged("not_started"),
            None => {}
        }
        if let Some(refusal) = self.refusal(order) {
            return Decision::unchanged(refusal);
        }
        let mut next = self.clone();
        next.claims.push((id.to_owned(), order.clone()));
        let mut answer = format!("won {}", order.describe());
        let mut events = vec![format!("claim.confirmed {id} {}", order.describe())];
        for &item in order.lines.keys() {
            next.versions.insert(item, self.versions[&item] + 1);
            answer += &format!(" {} {}", next.available(item), next.versions[&item]);
            if next.available(item) == 0 {
                events.push(format!("item.sold_out {}", sku(item)));
            }
        }
        Decision { answer, change: Some((next, events)) }
    }
}

impl Model for SaleModel {
    type Book = SaleBook;
    type Request = Request;
    const LISTED: &'static [&'static Kind] = &[ItemRecord::KIND, ClaimRecord::KIND];

    fn set_up() -> Vec<Request> {
        vec![Request::Create]
    }

    fn random_request(rng: &mut Rng, now: i64) -> Request {
        // Ids come from a moving window, and an id mostly implies its order, so most repeats are retries.
        let number = rng.u64(..=now.unsigned_abs() / 40).max(rng.u64(..=now.unsigned_abs() / 40));
        let mut order_rng = Rng::with_seed(if rng.u8(..20) == 0 { rng.u64(..) } else { number });
        let user = format!("u{}", order_rng.u8(..25));
        let lines =
            (0..order_rng.u8(1..3)).map(|_| (order_rng.usize(..ITEMS.len()), order_rng.u64(1..3)));
        let (id, lines) = (format!("c{number}"), lines.collect());
        match rng.u8(..100) {
            0..4 => Request::Create,
            4..8 => Request::AddItem(rng.usize(..ITEMS.len())),
            8..18 => Request::ReadItem(rng.usize(..ITEMS.len())),
            18..25 => Request::ReadClaim(id),
            25..30 => Request::ReadClaimsOf(user),
            _ => Request::Claim { id, order: Order { user, lines } },
        }
    }

    fn sure_write(number: u64) -> Request {
        let id = format!("sure{number}");
        Request::Claim { order: Order { user: id.clone(), lines: [(0, 1)].into() }, id }
    }

    fn command(sale: &str, request: &Request) -> Command {
        let command = match request {
            Request::Create => {
                let new = NewSale::new([0, 1].map(new_item)).per_user(PER_USER);
                Command::create(sale, new.starts_at(Millis(STARTS_AT).into()))
            }
            Request::AddItem(item) => Command::add_items(sale, vec![new_item(*item)]),
            Request::Claim { id, order } => {
                let lines = order.lines.iter().map(|(&item, &units)| Line::new(sku(item), units));
                Command::claim(sale, id.clone(), NewClaim::basket(&order.user, lines))
            }
            Request::ReadItem(item) => Command::read_item(sale, sku(*item)),
            Request::ReadClaim(id) => Command::read_claim(sale, id),
            Request::ReadClaimsOf(user) => Command::read_claims_of(sale, user, None, 100),
        };
        command.expect("requests are well formed")
    }

    fn describe(reply: Result<Reply, Rejection>) -> String {
        match reply {
            Err(rejection) => describe_rejection(&rejection, &["available"]),
            Ok(Reply::Sale(sale)) => if sale.replayed { "sale" } else { "created" }.to_owned(),
            Ok(Reply::ItemsAdded(items)) => format!("added {}", items.added),
            Ok(Reply::Item(item)) => format!("item {}", describe_item(&json!(item))),
            Ok(Reply::Claim(claim)) if claim.replayed => {
                format!("claim {}", describe_claim(&json!(claim.value)))
            }
            Ok(Reply::Claim(claim)) => {
                let stock = claim.value.items.iter();
                let stock = stock
                    .map(|line| format!(" {}", words(&json!(line), &["available", "version"])));
                format!("won {}{}", describe_claim(&json!(claim.value)), stock.collect::<String>())
            }
            Ok(Reply::Claims(page)) => {
                page.data.iter().fold("claims".to_owned(), |text, claim| text + " " + &claim.id)
            }
        }
    }

    fn describe_event(event: &Value, body: &Value) -> String {
        match (event["type"].as_str(), event["key"].as_str()) {
            (Some("sale.created"), _) => "sale.created".to_owned(),
            (Some("claim.confirmed"), Some(id)) => {
                format!("claim.confirmed {id} {}", describe_claim(&body["created"]["claims"][id]))
            }
            _ => words(event, &["type", "key"]),
        }
    }

    fn describe_record(kind: &str, record: &Value) -> Option<String> {
        match kind {
            "items" => Some(describe_item(record)),
            "claims" => Some(describe_claim(record)),
            _ => None,
        }
    }

    fn decide(&self, request: &Request, now: i64) -> Decision<Self> {
        let found =
            |answer: Option<String>| Decision::unchanged(answer.unwrap_or("not_found".to_owned()));
        match request {
            Request::Create if self.versions.is_empty() => {
                self.with_items("created", vec!["sale.created".to_owned()], &[0, 1])
            }
            _ if self.versions.is_empty() => found(None),
            Request::Create => Decision::unchanged("sale"),
            Request::AddItem(item) if self.versions.contains_key(item) => {
                Decision::unchanged("added 0")
            }
            Request::AddItem(item) => self.with_items("added 1", Vec::new(), &[*item]),
            Request::Claim { id, order } => self.claim(id, order, now),
            Request::ReadItem(item) => found(self.item(*item).map(|item| format!("item {item}"))),
            Request::ReadClaim(id) => {
                found(self.find(id).map(|it| format!("claim {}", it.describe())))
            }
            Request::ReadClaimsOf(user) => {
                let claims = self.claims.iter().filter(|(_, order)| order.user == *user);
                Decision::unchanged(
                    claims.fold("claims".to_owned(), |text, (id, _)| text + " " + id),
                )
            }
        }
    }

    fn turning_points(&self) -> Vec<i64> {
        vec![STARTS_AT]
    }

    fn records(&self, kind: &str) -> Vec<(String, String)> {
        if kind == "items" {
            (0..ITEMS.len())
                .filter_map(|item| Some((sku(item).to_owned(), self.item(item)?)))
                .collect()
        } else {
            self.claims.iter().map(|(id, order)| (id.clone(), order.describe())).collect()
        }
    }
}

//! Creating a sale and adding items to it.

use serde_json::json;
use sha2::{Digest, Sha256};

use super::records::{ItemRecord, Settings};
use super::{ItemsAdded, NewItem, NewSale, Sale, SaleBook, SaleState};
use crate::{Halt, Metadata, Millis, Rejection, Source, Written, check};

impl SaleBook {
    pub(super) fn create(
        &mut self,
        source: &mut dyn Source,
        name: &str,
        request: &NewSale,
        now: Millis,
    ) -> Result<Written<Sale>, Halt> {
        let existing = self.settings.find(source, name)?;
        let request_hash = request_hash(request);
        if let Some(row) = existing {
            if self.settings[row].request_hash != request_hash {
                return Err(Rejection::AlreadyExists { what: "sale", id: name.to_owned() }.into());
            }
            return Ok(Written::replay(self.settings[row].view(name, now)));
        }
        request.items.iter().enumerate().try_for_each(check_new_sku)?;
        let settings = Settings {
            state: SaleState::Open,
            version: 1,
            starts_at: request.starts_at.map(Millis::from),
            ends_at: request.ends_at.map(Millis::from),
            per_user: request.per_user,
            hold_seconds: request.hold_seconds,
            created_at: now,
            request_hash,
        };
        let sale = settings.view(name, now);
        self.settings.create(name, settings);
        self.events.push_with_data("sale.created", name, &sale);
        // The sale is new and has no other records, so none of these SKUs can exist yet.
        for item in &request.items {
            self.create_item(item);
        }
        Ok(Written::first(sale))
    }

    pub(super) fn add_items(
        &mut self,
        source: &mut dyn Source,
        items: &[NewItem],
    ) -> Result<ItemsAdded, Halt> {
        let rows = self.items.find_all(source, items.iter().map(|item| &item.sku))?;
        let existing = rows.iter().flatten().count();
        let new = items.iter().enumerate().filter(|(index, _)| rows[*index].is_none());
        new.clone().try_for_each(check_new_sku)?;
        new.for_each(|(_, item)| self.create_item(item));
        Ok(ItemsAdded { added: items.len() - existing, existing })
    }

    fn create_item(&mut self, item: &NewItem) {
        let record = ItemRecord {
            total: item.total,
            available: item.total,
            held: 0,
            sold: 0,
            version: 1,
            state: SaleState::Open,
            has_codes: false,
            per_user: item.per_user,
            low_stock: item.low_stock,
            metadata: item.metadata.clone(),
        };
        self.events.push_with_data("item.created", &item.sku, record.view(&item.sku));
        self.items.create(&item.sku, record);
    }
}

fn check_new_sku((index, item): (usize, &NewItem)) -> Result<(), Rejection> {
    check::new_id(format_args!("items[{index}].sku"), &item.sku)
}

/// Hashes the request in a way that ignores the order of the items and the UTC offsets of the
/// times. An absent field adds nothing, so stored hashes stay valid when an optional field is
/// introduced.
fn request_hash(request: &NewSale) -> String {
    let mut hash = Sha256::new();
    let mut field = |name: &str, value: serde_json::Value| {
        if !value.is_null() {
            hash.update(format!("{name}={value}\n"));
        }
    };
    field("starts_at", json!(request.starts_at.map(Millis::from)));
    field("ends_at", json!(request.ends_at.map(Millis::from)));
    field("per_user", json!(request.per_user));
    field("hold_seconds", json!(request.hold_seconds));
    let mut items: Vec<_> = request.items.iter().collect();
    items.sort_by_key(|item| &item.sku);
    for item in items {
        field("sku", json!(item.sku));
        field("total", json!(item.total));
        field("per_user", json!(item.per_user));
        field("low_stock", json!(item.low_stock));
        field("metadata", json!(item.metadata.as_ref().map(Metadata::as_json)));
    }
    format!("{:x}", hash.finalize())
}

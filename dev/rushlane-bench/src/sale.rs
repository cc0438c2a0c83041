//! The sale that the HTTP benchmarks claim from.

use rushlane_testkit::Server;
use serde_json::{Value, json};

/// No benchmark can sell this many units.
pub const LARGE_STOCK: u64 = 1_000_000_000;

pub async fn create_sale(server: &Server, name: &str, total: u64) {
    server.put(&format!("/v1/sales/{name}"), sale_of(total, 1)).await.expect("201");
}

pub fn sale_of(total: u64, per_user: u64) -> Value {
    json!({ "items": [{ "sku": "moutai", "total": total, "per_user": per_user }] })
}

pub fn claim_of(user: &str) -> Value {
    json!({ "user": user, "items": [{ "sku": "moutai" }] })
}

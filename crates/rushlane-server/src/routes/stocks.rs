//! Taking units from the stock documents in a user's own collection.

use std::sync::Arc;

use axum::extract::State;
use axum::http::StatusCode;
use mongodb::bson::Document;
use rushlane::collections::{self, Take, Taken};
use rushlane::{Error, Rejection};
use rushlane_collections::integer_at;
use rushlane_core::check;
use rushlane_mongo::errors::is_refusal_of_the_document;
use rushlane_mongo::json;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use tokio::time::timeout;
use utoipa::ToSchema;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use crate::App;
use crate::access::{Allowed, ToClaim};
use crate::body::JsonBody;
use crate::collections::NamedStock;
use crate::params::Path;
use crate::problem::Problem;
use crate::reply::{Answer, Reply};

const MAX_RECORD_BYTES: usize = 16 << 10;

pub fn routes() -> OpenApiRouter<Arc<App>> {
    OpenApiRouter::new().routes(routes!(take))
}

#[derive(Default, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct NewTake {
    /// The number of units. The default is 1.
    #[schema(minimum = 1, maximum = 4_294_967_295_u32)]
    quantity: Option<u64>,
    /// Take them only at this version of the document. The stock needs a `version_field`.
    expected_version: Option<u64>,
    /// Further fields of the record, in up to 16 KiB of plain or Extended JSON.
    #[schema(value_type = Option<Object>)]
    record: Option<Box<RawValue>>,
}

/// Units that were taken from a stock document.
#[derive(Serialize, ToSchema)]
#[schema(as = Take)]
struct TakeView {
    /// The stock document's id.
    id: String,
    /// The key under which the units were taken.
    key: String,
    /// The number of units.
    quantity: u64,
    /// The units that were left just after this take. A replay does not have it.
    #[serde(skip_serializing_if = "Option::is_none")]
    stock: Option<i64>,
    /// The document's version just after this take, if it has one. A replay does not have it.
    #[serde(skip_serializing_if = "Option::is_none")]
    version: Option<i64>,
}

/// Take units from a document in a collection of your own, and insert a record of that.
///
/// The config file names the stock. Each key wins at most once per document. A refusal is 409
/// `sold_out`, 409 `record_refused` or 412 `version_mismatch`, and is not stored. A key that has won
/// another quantity gets 422 `id_reused`.
#[utoipa::path(put, path = "/v1/stocks/{stock}/{id}/takes/{key}", tag = "stocks",
    request_body = Option<NewTake>,
    params(("stock" = String, Path), ("id" = String, Path), ("key" = String, Path)),
    responses(
        (status = 201, description = "The units were taken", body = TakeView),
        (status = 200, description = "This key had already won", body = TakeView,
            headers(("Idempotent-Replayed" = bool)))))]
async fn take(
    _: Allowed<ToClaim>,
    State(app): State<Arc<App>>,
    Path((name, id, key)): Path<(String, String, String)>,
    body: JsonBody,
) -> Answer<TakeView> {
    let stocks = &app.collections.stocks;
    let stock = stocks.get(&name).ok_or_else(|| Rejection::not_found("stock", &name))?;
    let request: NewTake = body.parse_or_default()?;
    let taking = stock.stock.take(request.to_take(stock, &id, &key)?);
    // Dropping the future does not stop the transaction.
    let taken = timeout(app.limits.max_wait, taking).await.unwrap_or(Ok(Taken::Unknown));
    let quantity = request.quantity.unwrap_or(1);
    let (document, replayed) = match taken.map_err(|error| failure(&name, error))? {
        Taken::Won(document) => (document, false),
        Taken::Replayed(record) => match integer_at(&record, &stock.quantity_field) {
            // The user's own code may have written the record, without a quantity.
            Some(won) if won.cast_unsigned() != quantity => {
                return Err(Rejection::id_reused(&key).into());
            }
            _ => (Document::new(), true),
        },
        Taken::SoldOut { available, .. } => {
            return Err(Rejection::sold_out(&id, quantity, available.max(0).cast_unsigned()).into());
        }
        Taken::VersionMismatch { version, .. } => {
            let [version, expected] =
                [version.max(0).cast_unsigned(), request.expected_version.unwrap_or_default()];
            return Err(Rejection::version_mismatch("document", &id, version, expected).into());
        }
        Taken::NotFound => return Err(Rejection::not_found("document", &id).into()),
        _ => return Err(Error::OutcomeUnknown.into()),
    };
    let version = stock.version_field.as_ref().and_then(|field| integer_at(&document, field));
    let view =
        TakeView { id, key, quantity, stock: integer_at(&document, &stock.stock_field), version };
    Ok(Reply::created_unless(replayed, view))
}

impl NewTake {
    fn to_take(&self, stock: &NamedStock, id: &str, key: &str) -> Result<Take, Rejection> {
        check::id("id", id)?;
        check::id("key", key)?;
        let quantity = u32::try_from(self.quantity.unwrap_or(1)).ok().filter(|it| *it > 0);
        let quantity = quantity.ok_or_else(|| {
            Rejection::invalid("quantity", format!("must be from 1 to {}", u32::MAX))
        })?;
        let mut take = Take::new(stock.id_type.parse(id)?, key)
            .quantity(quantity)
            .filter(stock.filter.clone());
        if let Some(version) = self.expected_version {
            check::integer("expected_version", version, 0)?;
            if stock.version_field.is_none() {
                let reason = "needs a version_field in this stock's settings";
                return Err(Rejection::invalid("expected_version", reason));
            }
            take = take.expected_version(version.cast_signed());
        }
        match self.record.as_deref().map(RawValue::get) {
            None => Ok(take),
            Some(text) if text.len() > MAX_RECORD_BYTES => {
                let reason = format!("must be at most {} KiB", MAX_RECORD_BYTES >> 10);
                Err(Rejection::too_large("record", reason))
            }
            Some(text) => match json::document(text) {
                Ok(record) => Ok(take.record(record)),
                Err(cause) => {
                    Err(Rejection::invalid("record", format!("cannot be stored: {cause}")))
                }
            },
        }
    }
}

/// After any of these errors, nothing was taken.
fn failure(stock: &str, error: collections::Error) -> Problem {
    let conflict = |code, detail: String| Problem::new(StatusCode::CONFLICT, code, detail);
    match error {
        collections::Error::Invalid(reason) => Rejection::invalid("body", reason).into(),
        collections::Error::Unsuitable(reason) => conflict("unsuitable_document", reason),
        // The server's message is left out, because it can quote another buyer's record.
        collections::Error::Database(error) if is_refusal_of_the_document(&error) => conflict(
            "record_refused",
            "a unique index, a validator or MongoDB itself refuses this write".to_owned(),
        ),
        collections::Error::GaveUp(cause) => Error::StoreUnavailable(cause).into(),
        error => {
            tracing::warn!(stock, %error, "a take failed");
            Error::StoreUnavailable(error.to_string()).into()
        }
    }
}

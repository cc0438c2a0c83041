//! Writing rows to the user's own collections.

use std::sync::Arc;

use axum::extract::State;
use mongodb::bson::Document;
use rushlane::collections::{Outcome, Receipt};
use rushlane::{Error, Rejection};
use rushlane_core::check;
use rushlane_ingest::Tally;
use rushlane_mongo::json;
use serde::Serialize;
use serde_json::value::RawValue;
use tokio::time::{Instant, timeout_at};
use utoipa::ToSchema;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use crate::App;
use crate::access::{Allowed, ToIngest};
use crate::body::JsonBody;
use crate::params::Path;
use crate::problem::Problem;
use crate::reply::{Answer, Reply};

const MAX_ROWS: usize = 10 * check::MAX_ELEMENTS;

pub fn routes() -> OpenApiRouter<Arc<App>> {
    OpenApiRouter::new().routes(routes!(write_rows))
}

/// One result per row, with totals: the rows `read`, and a count for each outcome.
#[derive(Serialize, ToSchema)]
struct RowResults {
    #[serde(flatten)]
    #[schema(value_type = Object)]
    tally: Tally,
    #[schema(inline)]
    results: Vec<RowResult>,
}

#[derive(Serialize, ToSchema)]
struct RowResult {
    /// `inserted`, `updated`, `unchanged`, `duplicate` or `rejected`.
    outcome: &'static str,
    /// Why it was rejected.
    #[serde(skip_serializing_if = "Option::is_none")]
    reason: Option<String>,
}

/// Write rows to a stream that the config file names.
///
/// The body is one object, an array, or JSON Lines, of up to 10,000 rows in plain or Extended JSON.
/// The response is sent once the rows are durable. After a 504, send them all again.
#[utoipa::path(post, path = "/v1/streams/{name}", tag = "streams", params(("name" = String, Path)),
    request_body(content((Vec<Object> = "application/json"), (String = "application/x-ndjson"))),
    responses((status = 200, description = "One result per row", body = RowResults)))]
async fn write_rows(
    _: Allowed<ToIngest>,
    State(app): State<Arc<App>>,
    Path(name): Path<String>,
    body: JsonBody,
) -> Answer<RowResults> {
    let deadline = Instant::now() + app.limits.max_wait;
    let writer =
        app.collections.streams.get(&name).ok_or_else(|| Rejection::not_found("stream", &name))?;
    let (mut sent, mut has_sent) = (Vec::<Result<Receipt, String>>::new(), false);
    for row in body.work(|| rows(body.utf8()?))? {
        sent.push(match row {
            Ok(row) => match timeout_at(deadline, writer.send(row)).await {
                Ok(receipt) => Ok(receipt),
                Err(_) if has_sent => return Err(Error::OutcomeUnknown.into()),
                Err(_) => {
                    return Err(Problem::overloaded(
                        "too many rows are waiting; these did nothing",
                    ));
                }
            },
            Err(reason) => Err(reason),
        });
        has_sent |= sent.last().is_some_and(Result::is_ok);
    }
    let (mut tally, mut results) = (Tally::default(), Vec::new());
    for receipt in sent {
        let outcome = match receipt {
            Ok(receipt) => timeout_at(deadline, receipt)
                .await
                .map_err(|_| Error::OutcomeUnknown)?
                .map_err(|error| {
                    tracing::warn!(stream = name, %error, "rows were not written");
                    Error::OutcomeUnknown
                })?,
            Err(reason) => Outcome::Rejected(reason),
        };
        tally.add(&outcome);
        results.push(outcome.into());
    }
    Ok(Reply::ok(RowResults { tally, results }))
}

fn rows(text: &str) -> Result<Vec<Result<Document, String>>, Rejection> {
    let malformed = |cause| Rejection::invalid("body", format!("is not valid JSON: {cause}"));
    let rows: Vec<_> =
        match (text.trim_start().bytes().next(), serde_json::from_str::<&RawValue>(text)) {
            (None, _) => return Err(Rejection::invalid("body", "must hold rows, but is empty")),
            (Some(b'['), _) => serde_json::from_str::<Vec<&RawValue>>(text)
                .map_err(malformed)?
                .into_iter()
                .map(RawValue::get)
                .collect(),
            (_, Ok(single)) => vec![single.get()],
            (_, Err(cause)) => {
                let lines: Vec<_> = text.lines().filter(|line| !line.trim().is_empty()).collect();
                let is_row = |line: &&str| {
                    line.starts_with('{') && serde_json::from_str::<&RawValue>(line).is_ok()
                };
                if lines.iter().any(is_row) { lines } else { return Err(malformed(cause)) }
            }
        };
    if rows.len() > MAX_ROWS {
        return Err(Rejection::too_large(
            "body",
            format!("must hold at most {MAX_ROWS} rows, not {}", rows.len()),
        ));
    }
    Ok(rows.into_iter().map(json::document).collect())
}

impl From<Outcome> for RowResult {
    fn from(outcome: Outcome) -> Self {
        let outcome = match outcome {
            Outcome::Inserted => "inserted",
            Outcome::Updated => "updated",
            Outcome::Unchanged => "unchanged",
            Outcome::Rejected(reason) => return Self { outcome: "rejected", reason: Some(reason) },
            _ => "duplicate",
        };
        Self { outcome, reason: None }
    }
}

//! A sale's entries and draws.

use std::sync::Arc;

use axum::extract::State;
use rushlane::Page;
use rushlane::sale::Draw;
use serde::Deserialize;
use utoipa::ToSchema;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use crate::App;
use crate::access::{Allowed, ToAdminister, ToRead};
use crate::body::JsonBody;
use crate::params::{ListQuery, Path, Query};
use crate::reply::{Answer, Reply};

pub fn routes() -> OpenApiRouter<Arc<App>> {
    OpenApiRouter::new()
        .routes(routes!(list_entries))
        .routes(routes!(list_draws))
        .routes(routes!(draw, get_draw))
}

/// List the ids of a draw's entries, in byte order.
///
/// Publish them before the seed is known. A page may be short or empty before the end.
#[utoipa::path(get, path = "/v1/sales/{sale}/entries", tag = "draws",
    params(("sale" = String, Path), ListQuery),
    responses((status = 200, description = "A page of claim ids", body = Page<String>)))]
async fn list_entries(
    _: Allowed<ToRead>,
    State(app): State<Arc<App>>,
    Path(sale): Path<String>,
    Query(query): Query<ListQuery>,
) -> Answer<Page<String>> {
    let Page { data, next, .. } = app.rushlane.sale(sale).entries(&query.paging()).await?;
    Ok(Reply::read(Page::new(data.into_iter().map(|entry| entry.id).collect(), next)))
}

/// List a sale's draws, by id.
#[utoipa::path(get, path = "/v1/sales/{sale}/draws", tag = "draws",
    params(("sale" = String, Path), ListQuery),
    responses((status = 200, description = "A page of draws", body = Page<Draw>)))]
async fn list_draws(
    _: Allowed<ToRead>,
    State(app): State<Arc<App>>,
    Path(sale): Path<String>,
    Query(query): Query<ListQuery>,
) -> Answer<Page<Draw>> {
    Ok(Reply::read(app.rushlane.sale(sale).draws(&query.paging()).await?))
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct NewDraw {
    /// The public value that the sale's `draw.source` names, in at most 1,024 bytes.
    #[schema(min_length = 1)]
    seed: String,
}

/// Start a draw, under an id of the caller's choice. It runs in the background.
///
/// A refusal is 409 with the code `not_ended`, `seed_mismatch` if an earlier draw had another seed, or
/// `wrong_state` while another draw is running.
#[utoipa::path(put, path = "/v1/sales/{sale}/draws/{id}", tag = "draws", request_body = NewDraw,
    params(("sale" = String, Path), ("id" = String, Path)),
    responses(
        (status = 201, description = "The draw has started", body = Draw),
        (status = 200, description = "The draw had already started; this is its current state", body = Draw)))]
async fn draw(
    _: Allowed<ToAdminister>,
    State(app): State<Arc<App>>,
    Path((sale, id)): Path<(String, String)>,
    body: JsonBody,
) -> Answer<Draw> {
    let NewDraw { seed } = body.parse()?;
    Ok(Reply::written(app.rushlane.sale(sale).draw(&id, &seed).await?))
}

/// Look a draw up by its id.
#[utoipa::path(get, path = "/v1/sales/{sale}/draws/{id}", tag = "draws",
    params(("sale" = String, Path), ("id" = String, Path)),
    responses((status = 200, description = "The draw", body = Draw)))]
async fn get_draw(
    _: Allowed<ToRead>,
    State(app): State<Arc<App>>,
    Path((sale, id)): Path<(String, String)>,
) -> Answer<Draw> {
    Ok(Reply::read(app.rushlane.sale(sale).get_draw(&id).await?))
}

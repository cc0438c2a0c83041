//! A sale's items and their stock.

use std::sync::Arc;

use axum::extract::State;
use axum::http::Uri;
use axum::response::{IntoResponse, Response};
use rushlane::Page;
use rushlane::sale::{Item, ItemEdit, ItemFilter, ItemsAdded, NewItem, SaleState, SaleTotals};
use serde::Deserialize;
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use crate::App;
use crate::access::{Allowed, ToAdminister, ToRead};
use crate::body::JsonBody;
use crate::etag::IfNoneMatch;
use crate::params::{Freshness, IfMatch, ListQuery, MaxAge, Path, Query};
use crate::problem::Problem;
use crate::reply::{Answer, Reply};

pub fn routes() -> OpenApiRouter<Arc<App>> {
    OpenApiRouter::new()
        .routes(routes!(add_items, list_items))
        .routes(routes!(get_item, edit_item))
        .routes(routes!(get_totals))
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct NewItems {
    /// 1 to 1,000 items.
    #[schema(min_items = 1)]
    items: Vec<NewItem>,
}

/// Add items. Items that already exist are left unchanged.
#[utoipa::path(post, path = "/v1/sales/{sale}/items", tag = "items", request_body = NewItems,
    params(("sale" = String, Path)),
    responses((status = 200, description = "The number of items that were new", body = ItemsAdded)))]
async fn add_items(
    _: Allowed<ToAdminister>,
    State(app): State<Arc<App>>,
    Path(sale): Path<String>,
    body: JsonBody,
) -> Answer<ItemsAdded> {
    let NewItems { items } = body.parse()?;
    Ok(Reply::ok(app.rushlane.sale(sale).add_items(items).await?))
}

/// It repeats the fields of [`ListQuery`] and [`Freshness`], because serde cannot flatten numbers in a query.
#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
struct ItemsQuery {
    #[param(ignore)]
    after: Option<String>,
    #[param(ignore)]
    limit: Option<usize>,
    #[param(ignore, value_type = Option<u64>)]
    max_age: Option<MaxAge>,
    /// Only the items whose SKU starts with this.
    prefix: Option<String>,
    /// Only the items in this state.
    state: Option<SaleState>,
    /// Only the items of which no unit can be claimed or, with `false`, only the others.
    sold_out: Option<bool>,
    /// Only the items that have coupon codes or, with `false`, only the others.
    has_codes: Option<bool>,
    /// Only the items that a claim waits for or, with `false`, only the others.
    waiting: Option<bool>,
}

/// List a sale's items, by SKU.
///
/// With a filter, a page may be short or empty although more follow.
#[utoipa::path(get, path = "/v1/sales/{sale}/items", tag = "items",
    params(("sale" = String, Path), ListQuery, Freshness, ItemsQuery,
        ("If-None-Match" = Option<String>, Header, description = "With max_age: the ETag of an earlier answer")),
    responses(
        (status = 200, description = "A page of items", body = Page<Item>,
            headers(("Age" = u64, description = "With max_age: the answer's age in whole seconds"))),
        (status = 304, description = "With max_age: the ETag is the one in If-None-Match")))]
async fn list_items(
    _: Allowed<ToRead>,
    State(app): State<Arc<App>>,
    Path(sale): Path<String>,
    Query(query): Query<ItemsQuery>,
    uri: Uri,
    known: IfNoneMatch,
) -> Result<Response, Problem> {
    let ItemsQuery { after, limit, max_age, prefix, state, sold_out, has_codes, waiting } = query;
    let (sale, paging) = (app.rushlane.sale(sale), ListQuery { after, limit }.paging());
    let filter = ItemFilter::default().prefix(prefix.unwrap_or_default());
    let filter = state.into_iter().fold(filter, ItemFilter::state);
    let filter = sold_out.into_iter().fold(filter, ItemFilter::sold_out);
    let filter = has_codes.into_iter().fold(filter, ItemFilter::has_codes);
    let filter = waiting.into_iter().fold(filter, ItemFilter::waiting);
    let Some(MaxAge(max_age)) = max_age else {
        return Ok(Reply::read(sale.items_where(&filter, &paging).await?).into_response());
    };
    // No path contains a question mark, so this is not the key of a sale or an item.
    let key = format!("{}?{paging:?}{filter:?}", uri.path());
    let read = async move { sale.items_where(&filter, &paging).await };
    Ok(app.stock.get_or_read(&key, max_age, read).await?.respond(&known))
}

/// Read the sums over all items.
#[utoipa::path(get, path = "/v1/sales/{sale}/totals", tag = "items", params(("sale" = String, Path)),
    responses((status = 200, description = "The sums", body = SaleTotals)))]
async fn get_totals(
    _: Allowed<ToRead>,
    State(app): State<Arc<App>>,
    Path(sale): Path<String>,
) -> Answer<SaleTotals> {
    Ok(Reply::ok(app.rushlane.sale(sale).totals().await?))
}

/// Read an item and its stock.
#[utoipa::path(get, path = "/v1/sales/{sale}/items/{sku}", tag = "items",
    params(("sale" = String, Path), ("sku" = String, Path), Freshness,
        ("If-None-Match" = Option<String>, Header, description = "With max_age: the ETag of an earlier answer")),
    responses(
        (status = 200, description = "The item; its version is in the ETag", body = Item,
            headers(("Age" = u64, description = "With max_age: the answer's age in whole seconds"))),
        (status = 304, description = "With max_age: the ETag is the one in If-None-Match")))]
async fn get_item(
    _: Allowed<ToRead>,
    State(app): State<Arc<App>>,
    Path((sale, sku)): Path<(String, String)>,
    Query(Freshness { max_age }): Query<Freshness>,
    uri: Uri,
    known: IfNoneMatch,
) -> Result<Response, Problem> {
    let sale = app.rushlane.sale(sale);
    let Some(MaxAge(max_age)) = max_age else {
        return Ok(Reply::ok(sale.item(&sku).await?).versioned(|it| it.version).into_response());
    };
    let read = async move { sale.item(&sku).await };
    Ok(app.stock.get_or_read(uri.path(), max_age, read).await?.respond(&known))
}

/// Edit an item.
///
/// Setting `total` requires `If-Match` with the item's version. Every claim of the item changes
/// that version.
#[utoipa::path(patch, path = "/v1/sales/{sale}/items/{sku}", tag = "items", request_body = ItemEdit,
    params(("sale" = String, Path), ("sku" = String, Path),
        ("If-Match" = Option<String>, Header, description = "The item's ETag")),
    responses((status = 200, description = "The item after the edit", body = Item)))]
async fn edit_item(
    _: Allowed<ToAdminister>,
    State(app): State<Arc<App>>,
    Path((sale, sku)): Path<(String, String)>,
    condition: IfMatch,
    body: JsonBody,
) -> Answer<Item> {
    let item = app.rushlane.sale(sale).edit_item(&sku, body.parse()?, condition.version()).await?;
    Ok(Reply::ok(item).versioned(|item| item.version))
}

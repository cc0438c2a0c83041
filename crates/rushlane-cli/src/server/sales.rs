//! The routes under `/v1/sales`.

use std::sync::Arc;

use axum::extract::State;
use rushlane::Page;
use rushlane::sale::{
    Claim, ClaimFilter, ClaimState, Item, ItemsAdded, NewClaim, NewItem, NewSale, Sale,
};
use rushlane_core::check;
use serde::Deserialize;
use serde_json::value::RawValue;
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use super::App;
use super::access::{Allowed, ToAdminister, ToClaim, ToRead};
use super::body::{JsonBody, parse_element};
use super::params::{ListQuery, Path, Query};
use super::problem::Problem;
use super::reply::{Answer, BatchResults, Reply};

pub fn routes() -> OpenApiRouter<Arc<App>> {
    OpenApiRouter::new()
        .routes(routes!(list_sales))
        .routes(routes!(create_sale, get_sale))
        .routes(routes!(add_items, list_items))
        .routes(routes!(get_item))
        .routes(routes!(list_claims))
        .routes(routes!(claim, get_claim))
        .routes(routes!(claim_batch))
}

/// List the sales, by name.
#[utoipa::path(get, path = "/v1/sales", tag = "sales", params(ListQuery),
    responses((status = 200, description = "A page of sales", body = Page<Sale>)))]
async fn list_sales(
    _: Allowed<ToRead>,
    State(app): State<Arc<App>>,
    Query(list): Query<ListQuery>,
) -> Answer<Page<Sale>> {
    Ok(Reply::ok(app.rushlane.sales(&list.paging()).await?))
}

/// Create a sale.
///
/// A different request for a sale that exists gets 409 `already_exists`.
#[utoipa::path(put, path = "/v1/sales/{sale}", tag = "sales", request_body = NewSale,
    params(("sale" = String, Path)),
    responses(
        (status = 201, description = "Created", body = Sale),
        (status = 200, description = "The same request had created it", body = Sale)))]
async fn create_sale(
    _: Allowed<ToAdminister>,
    State(app): State<Arc<App>>,
    Path(sale): Path<String>,
    body: JsonBody,
) -> Answer<Sale> {
    let created = app.rushlane.sale(sale).create(body.parse()?).await?;
    Ok(Reply::written(created).versioned(|sale| sale.version))
}

/// Read a sale's settings.
#[utoipa::path(get, path = "/v1/sales/{sale}", tag = "sales", params(("sale" = String, Path)),
    responses((status = 200, description = "The sale; its version is the ETag", body = Sale)))]
async fn get_sale(
    _: Allowed<ToRead>,
    State(app): State<Arc<App>>,
    Path(sale): Path<String>,
) -> Answer<Sale> {
    Ok(Reply::ok(app.rushlane.sale(sale).get().await?).versioned(|sale| sale.version))
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct NewItems {
    /// 1 to 1,000 items.
    items: Vec<NewItem>,
}

/// Add items. Those that are there already are left alone.
#[utoipa::path(post, path = "/v1/sales/{sale}/items", tag = "items", request_body = NewItems,
    params(("sale" = String, Path)),
    responses((status = 200, description = "How many were new", body = ItemsAdded)))]
async fn add_items(
    _: Allowed<ToAdminister>,
    State(app): State<Arc<App>>,
    Path(sale): Path<String>,
    body: JsonBody,
) -> Answer<ItemsAdded> {
    let NewItems { items } = body.parse()?;
    Ok(Reply::ok(app.rushlane.sale(sale).add_items(items).await?))
}

/// List a sale's items, by SKU.
#[utoipa::path(get, path = "/v1/sales/{sale}/items", tag = "items",
    params(("sale" = String, Path), ListQuery),
    responses((status = 200, description = "A page of items", body = Page<Item>)))]
async fn list_items(
    _: Allowed<ToRead>,
    State(app): State<Arc<App>>,
    Path(sale): Path<String>,
    Query(list): Query<ListQuery>,
) -> Answer<Page<Item>> {
    Ok(Reply::ok(app.rushlane.sale(sale).items(&list.paging()).await?))
}

/// Read an item and its stock.
#[utoipa::path(get, path = "/v1/sales/{sale}/items/{sku}", tag = "items",
    params(("sale" = String, Path), ("sku" = String, Path)),
    responses((status = 200, description = "The item; its version is the ETag", body = Item)))]
async fn get_item(
    _: Allowed<ToRead>,
    State(app): State<Arc<App>>,
    Path((sale, sku)): Path<(String, String)>,
) -> Answer<Item> {
    Ok(Reply::ok(app.rushlane.sale(sale).item(&sku).await?).versioned(|item| item.version))
}

/// Claim units, under an id of the caller's choice.
///
/// The claim gets all its lines or none. A refusal is 409 with the code `sold_out`,
/// `limit_reached`, `not_started` or `ended`, and is not remembered. Another request under an id
/// that has won gets 422 `id_reused`.
#[utoipa::path(put, path = "/v1/sales/{sale}/claims/{id}", tag = "claims", request_body = NewClaim,
    params(("sale" = String, Path), ("id" = String, Path)),
    responses(
        (status = 201, description = "It won", body = Claim),
        (status = 200, description = "It had won before; this is the claim now", body = Claim,
            headers(("Idempotent-Replayed" = bool)))))]
async fn claim(
    _: Allowed<ToClaim>,
    State(app): State<Arc<App>>,
    Path((sale, id)): Path<(String, String)>,
    body: JsonBody,
) -> Answer<Claim> {
    let claim: NewClaim = body.parse()?;
    app.user_rate.admit(&claim.user)?;
    Ok(Reply::written(app.rushlane.sale(sale).claim(id, claim).await?))
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct ClaimBatch<'a> {
    /// Up to 1,000 claims. Each is a `NewClaim` with its `id` as one more field.
    #[serde(borrow)]
    #[schema(value_type = Vec<Object>)]
    claims: Vec<&'a RawValue>,
}

/// Make many claims, which are decided in order and each alone.
#[utoipa::path(post, path = "/v1/sales/{sale}/batch", tag = "claims", request_body = ClaimBatch,
    params(("sale" = String, Path)),
    responses((status = 200, description = "One result per claim", body = BatchResults<Claim>)))]
async fn claim_batch(
    allowed: Allowed<ToClaim>,
    State(app): State<Arc<App>>,
    Path(sale): Path<String>,
    body: JsonBody,
) -> Answer<BatchResults<Claim>> {
    let ClaimBatch { claims: elements } = body.parse()?;
    check::count("claims", elements.len(), 0)?;
    let mut claims = Vec::with_capacity(elements.len());
    let admit = |(index, element)| {
        let (id, claim) = parse_element::<NewClaim>(element)?;
        if index > 0 {
            allowed.admit_another()?;
        }
        app.user_rate.admit(&claim.user)?;
        claims.push((id, claim));
        Ok::<_, Problem>(())
    };
    let refusals: Vec<_> = elements.into_iter().enumerate().map(admit).map(Result::err).collect();
    let decided = app.rushlane.sale(sale).claim_batch(claims).await?.into_iter();
    let mut decided = decided.map(|result| Ok(Reply::written(result?)));
    let answers = refusals.into_iter().filter_map(|it| it.map(Err).or_else(|| decided.next()));
    Ok(Reply::ok(answers.collect()))
}

/// Look a claim up by its id.
#[utoipa::path(get, path = "/v1/sales/{sale}/claims/{id}", tag = "claims",
    params(("sale" = String, Path), ("id" = String, Path)),
    responses((status = 200, description = "The claim", body = Claim)))]
async fn get_claim(
    _: Allowed<ToRead>,
    State(app): State<Arc<App>>,
    Path((sale, id)): Path<(String, String)>,
) -> Answer<Claim> {
    Ok(Reply::ok(app.rushlane.sale(sale).get_claim(&id).await?))
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
struct ClaimsQuery {
    /// Only this buyer's claims.
    user: Option<String>,
    /// Only claims in this state. A page may then be short, or empty, before the list has ended.
    state: Option<ClaimState>,
    /// The `next` of the page before.
    after: Option<String>,
    /// The most elements in the page.
    #[param(minimum = 1, maximum = 1000, default = 100)]
    limit: Option<usize>,
}

/// List claims: one buyer's oldest first, and otherwise by id.
#[utoipa::path(get, path = "/v1/sales/{sale}/claims", tag = "claims",
    params(("sale" = String, Path), ClaimsQuery),
    responses((status = 200, description = "A page of claims", body = Page<Claim>)))]
async fn list_claims(
    _: Allowed<ToRead>,
    State(app): State<Arc<App>>,
    Path(sale): Path<String>,
    Query(ClaimsQuery { user, state, after, limit }): Query<ClaimsQuery>,
) -> Answer<Page<Claim>> {
    let filter = user.into_iter().fold(ClaimFilter::default(), ClaimFilter::user);
    let filter = state.into_iter().fold(filter, ClaimFilter::state);
    let paging = ListQuery { after, limit }.paging();
    Ok(Reply::ok(app.rushlane.sale(sale).claims(&filter, &paging).await?))
}

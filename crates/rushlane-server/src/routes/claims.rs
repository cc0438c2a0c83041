//! A sale's claims: making, settling, refunding and reading them.

use std::sync::Arc;

use axum::extract::State;
use rushlane::Page;
use rushlane::sale::{
    Claim, ClaimConfirmation, ClaimFilter, ClaimState, Line, NewClaim, NewRefund, Refund,
};
use serde::Deserialize;
use serde_json::value::RawValue;
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use super::hold_requests::{EmptyBody, Extension};
use crate::App;
use crate::access::{Allowed, ToClaim, ToRead, ToRefund, ToSettle};
use crate::body::JsonBody;
use crate::book_batch::{self, BatchResults};
use crate::params::{ListQuery, Order, Path, Query, in_order, paging_after};
use crate::reply::{Answer, Reply};

pub fn routes() -> OpenApiRouter<Arc<App>> {
    OpenApiRouter::new()
        .routes(routes!(list_claims))
        .routes(routes!(claim, get_claim))
        .routes(routes!(claim_batch))
        .routes(routes!(confirm_claim))
        .routes(routes!(reduce_claim))
        .routes(routes!(release_claim))
        .routes(routes!(extend_claim))
        .routes(routes!(refund_claim))
        .routes(routes!(list_claim_refunds))
}

/// Claim units, under an id of the caller's choice.
///
/// Either all lines of the claim succeed or none do. A refusal is 409 with the code `sold_out`,
/// `limit_reached`, `code_unavailable`, `not_started`, `ended`, `paused` or `closed`, or 412
/// `version_mismatch`. Refusals are not stored, so the id can be tried again. A different request
/// with the id of a successful claim gets 422 `id_reused`.
///
/// A claim that succeeds has no units yet if its state is `waiting` or `entered`.
#[utoipa::path(put, path = "/v1/sales/{sale}/claims/{id}", tag = "claims", request_body = NewClaim,
    params(("sale" = String, Path), ("id" = String, Path)),
    responses(
        (status = 201, description = "The claim succeeded", body = Claim),
        (status = 200, description = "The claim had already succeeded; this is its current state", body = Claim,
            headers(("Idempotent-Replayed" = bool)))))]
pub async fn claim(
    _: Allowed<ToClaim>,
    State(app): State<Arc<App>>,
    Path((sale, id)): Path<(String, String)>,
    body: JsonBody,
) -> Answer<Claim> {
    let claim: NewClaim = body.parse()?;
    let _permit = body.into_permit();
    app.user_rate.admit(&claim.user)?;
    Ok(Reply::written(app.rushlane.sale(sale).claim(id, claim).await?))
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct ClaimBatch<'a> {
    /// Up to 1,000 claims. A malformed one gets an error in its own result and does not affect the
    /// rest.
    #[serde(borrow)]
    #[schema(value_type = Vec<serde_json::Value>)]
    claims: Vec<&'a RawValue>,
}

/// Make many claims. They are decided in order, and each succeeds or fails on its own.
#[utoipa::path(post, path = "/v1/sales/{sale}/batch", tag = "claims", request_body = ClaimBatch,
    params(("sale" = String, Path)),
    responses((status = 200, description = "One result per claim", body = BatchResults<Claim>)))]
async fn claim_batch(
    allowed: Allowed<ToClaim>,
    State(app): State<Arc<App>>,
    Path(sale): Path<String>,
    body: JsonBody,
) -> Answer<BatchResults<Claim>> {
    let ClaimBatch { claims } = body.parse()?;
    let sale = app.rushlane.sale(sale);
    let check_room = |count| sale.check_room(count);
    let check_rate = |claim: &NewClaim| app.user_rate.admit(&claim.user);
    let (slots, claims) =
        body.work(|| book_batch::admit("claims", claims, &allowed, check_room, check_rate))?;
    Ok(slots.fill(sale.claim_batch(claims).await?, &app.metrics))
}

/// Confirm a held claim.
///
/// If the hold has expired, the response is 409 `hold_expired`. With `reacquire`, the claim is
/// instead checked against stock and limits as a new claim would be. If the claim is confirmed
/// already, but with other `items` or without this `metadata`, the response is 409 `wrong_state`.
#[utoipa::path(post, path = "/v1/sales/{sale}/claims/{id}/confirm", tag = "claims",
    request_body = Option<ClaimConfirmation>, params(("sale" = String, Path), ("id" = String, Path)),
    responses((status = 200, description = "Confirmed, by this request or an earlier one", body = Claim)))]
async fn confirm_claim(
    _: Allowed<ToSettle>,
    State(app): State<Arc<App>>,
    Path((sale, id)): Path<(String, String)>,
    body: JsonBody,
) -> Answer<Claim> {
    Ok(Reply::ok(app.rushlane.sale(sale).confirm_with(&id, body.parse_or_default()?).await?))
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct Reduction {
    /// The units that the hold keeps. The rest go back on sale, including lines that are not listed.
    #[schema(min_items = 1)]
    items: Vec<Line>,
}

/// Reduce a held claim. It stays held until the same time.
///
/// Asking to keep more than it holds gets 409 `exceeds_held`.
#[utoipa::path(post, path = "/v1/sales/{sale}/claims/{id}/reduce", tag = "claims",
    request_body = Reduction, params(("sale" = String, Path), ("id" = String, Path)),
    responses((status = 200, description = "Reduced, by this request or an earlier one", body = Claim)))]
async fn reduce_claim(
    _: Allowed<ToSettle>,
    State(app): State<Arc<App>>,
    Path((sale, id)): Path<(String, String)>,
    body: JsonBody,
) -> Answer<Claim> {
    let Reduction { items } = body.parse()?;
    Ok(Reply::ok(app.rushlane.sale(sale).reduce(&id, items).await?))
}

/// Release a held, waiting or entered claim.
///
/// Releasing an unknown id makes sure that no claim takes effect under it later.
#[utoipa::path(post, path = "/v1/sales/{sale}/claims/{id}/release", tag = "claims",
    params(("sale" = String, Path), ("id" = String, Path)),
    responses((status = 200, description = "Nothing is held any more", body = Claim)))]
async fn release_claim(
    _: Allowed<ToSettle>,
    State(app): State<Arc<App>>,
    Path((sale, id)): Path<(String, String)>,
    body: JsonBody,
) -> Answer<Claim> {
    let EmptyBody {} = body.parse_or_default()?;
    Ok(Reply::ok(app.rushlane.sale(sale).release(&id).await?))
}

/// Extend the hold of a claim.
#[utoipa::path(post, path = "/v1/sales/{sale}/claims/{id}/extend", tag = "claims",
    request_body = Extension, params(("sale" = String, Path), ("id" = String, Path)),
    responses((status = 200, description = "Held at least until the requested time", body = Claim)))]
async fn extend_claim(
    _: Allowed<ToSettle>,
    State(app): State<Arc<App>>,
    Path((sale, id)): Path<(String, String)>,
    body: JsonBody,
) -> Answer<Claim> {
    let Extension { expires_at } = body.parse()?;
    Ok(Reply::ok(app.rushlane.sale(sale).extend(&id, expires_at).await?))
}

/// Refund a confirmed claim, whole or in part, under an id of the caller's choice.
///
/// Refunding more than remains gets 409 `exceeds_refundable`.
#[utoipa::path(put, path = "/v1/sales/{sale}/claims/{id}/refunds/{refund}", tag = "claims",
    request_body = NewRefund,
    params(("sale" = String, Path), ("id" = String, Path), ("refund" = String, Path)),
    responses(
        (status = 201, description = "The request took effect", body = Refund),
        (status = 200, description = "The same request had already taken effect", body = Refund)))]
async fn refund_claim(
    _: Allowed<ToRefund>,
    State(app): State<Arc<App>>,
    Path((sale, claim, id)): Path<(String, String, String)>,
    body: JsonBody,
) -> Answer<Refund> {
    Ok(Reply::written(app.rushlane.sale(sale).refund(&claim, &id, body.parse()?).await?))
}

/// List a claim's refunds, by id.
#[utoipa::path(get, path = "/v1/sales/{sale}/claims/{id}/refunds", tag = "claims",
    params(("sale" = String, Path), ("id" = String, Path), ListQuery),
    responses((status = 200, description = "A page of refunds", body = Page<Refund>)))]
async fn list_claim_refunds(
    _: Allowed<ToRead>,
    State(app): State<Arc<App>>,
    Path((sale, id)): Path<(String, String)>,
    Query(query): Query<ListQuery>,
) -> Answer<Page<Refund>> {
    Ok(Reply::read(app.rushlane.sale(sale).refunds_of(&id, &query.paging()).await?))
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
    Ok(Reply::read(app.rushlane.sale(sale).get_claim(&id).await?))
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
struct ClaimsQuery {
    /// Only this buyer's claims.
    user: Option<String>,
    /// Only claims in this state. In a large sale, a page may then be short or empty before the end.
    state: Option<ClaimState>,
    /// Only the winners of the draw with this id. Pages may be short or empty, as with `state`.
    draw: Option<String>,
    /// With `user`: `asc` is oldest first, and is the default. `desc` is newest first.
    #[param(inline)]
    order: Option<Order>,
    /// The `next` cursor of the previous page.
    after: Option<String>,
    /// The maximum number of elements in the page.
    #[param(minimum = 1, maximum = 1000, default = 100)]
    limit: Option<usize>,
}

/// List claims. One buyer's claims are listed by time; otherwise the order is by id.
#[utoipa::path(get, path = "/v1/sales/{sale}/claims", tag = "claims",
    params(("sale" = String, Path), ClaimsQuery),
    responses((status = 200, description = "A page of claims", body = Page<Claim>)))]
async fn list_claims(
    _: Allowed<ToRead>,
    State(app): State<Arc<App>>,
    Path(sale): Path<String>,
    Query(ClaimsQuery { user, state, draw, order, after, limit }): Query<ClaimsQuery>,
) -> Answer<Page<Claim>> {
    let (sale, page, at) =
        (app.rushlane.sale(sale), app.pages.begin(limit)?, in_order(paging_after(after), order));
    let read = async |filter, limit| sale.claims(&filter, &at.clone().limit(limit)).await;
    let filter = user.into_iter().fold(ClaimFilter::default(), ClaimFilter::user);
    if let Some(id) = &draw {
        // A mistyped id must not look like a draw without winners.
        sale.get_draw(id).await?;
    }
    let search = state.into_iter().fold(filter.clone(), ClaimFilter::state);
    let search = draw.into_iter().fold(search, ClaimFilter::draw);
    // A search reads many claims to find a few, so the sample is not filtered like it.
    let mut sample = read(filter.clone(), page.sample_length()).await?;
    let whole = read(search.clone(), page.limit);
    if search == filter {
        page.finish(sample, whole).await
    } else if sample.next.is_none() {
        sample.data.retain(|claim| search.matches(claim));
        Ok(Reply::read(sample))
    } else {
        page.search(sample, whole).await
    }
}

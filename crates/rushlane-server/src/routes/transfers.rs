//! A ledger's transfers.

use std::sync::Arc;

use axum::extract::State;
use rushlane::Page;
use rushlane::ledger::{
    NewTransfer, NewTransferRefund, Transfer, TransferConfirmation, TransferReduction,
    TransferRefund,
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
        .routes(routes!(list_transfers))
        .routes(routes!(transfer, get_transfer))
        .routes(routes!(transfer_batch))
        .routes(routes!(confirm_transfer))
        .routes(routes!(reduce_transfer))
        .routes(routes!(release_transfer))
        .routes(routes!(extend_transfer))
        .routes(routes!(refund_transfer))
        .routes(routes!(list_transfer_refunds))
}

/// Move or hold an amount, under an id of the caller's choice.
///
/// A 409 `insufficient_funds`, `account_frozen`, `account_closed` or `ceiling_exceeded` is stored, so a
/// retry with the same id gets the same response. A 412 `version_mismatch` is not stored.
#[utoipa::path(put, path = "/v1/ledgers/{ledger}/transfers/{id}", tag = "transfers",
    request_body = NewTransfer, params(("ledger" = String, Path), ("id" = String, Path)),
    responses(
        (status = 201, description = "The request took effect", body = Transfer),
        (status = 200, description = "The transfer had already taken effect; this is its current state", body = Transfer,
            headers(("Idempotent-Replayed" = bool)))))]
async fn transfer(
    allowed: Allowed<ToClaim>,
    State(app): State<Arc<App>>,
    Path((ledger, id)): Path<(String, String)>,
    body: JsonBody,
) -> Answer<Transfer> {
    let transfer: NewTransfer = body.parse()?;
    allowed.check_force(transfer.force)?;
    Ok(Reply::written(app.rushlane.ledger(ledger).transfer(id, transfer).await?))
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct TransferBatch<'a> {
    /// Up to 1,000 transfers. A malformed one gets an error in its own result and does not affect
    /// the rest.
    #[serde(borrow)]
    #[schema(value_type = Vec<serde_json::Value>)]
    transfers: Vec<&'a RawValue>,
}

/// Make many transfers. They are decided in order, and each succeeds or fails on its own.
#[utoipa::path(post, path = "/v1/ledgers/{ledger}/batch", tag = "transfers",
    request_body = TransferBatch, params(("ledger" = String, Path)),
    responses((status = 200, description = "One result per transfer", body = BatchResults<Transfer>)))]
async fn transfer_batch(
    allowed: Allowed<ToClaim>,
    State(app): State<Arc<App>>,
    Path(ledger): Path<String>,
    body: JsonBody,
) -> Answer<BatchResults<Transfer>> {
    let TransferBatch { transfers } = body.parse()?;
    let ledger = app.rushlane.ledger(ledger);
    let check_room = |count| ledger.check_room(count);
    let check_force = |transfer: &NewTransfer| allowed.check_force(transfer.force);
    let (slots, transfers) =
        body.work(|| book_batch::admit("transfers", transfers, &allowed, check_room, check_force))?;
    Ok(slots.fill(ledger.transfer_batch(transfers).await?, &app.metrics))
}

/// Confirm a held transfer.
///
/// If the hold has expired, the response is 409 `hold_expired`. With `reacquire`, the transfer is
/// instead paid if the funds allow. If the paying account has been frozen, or has fallen below its floor,
/// the confirm is refused and the transfer stays held.
#[utoipa::path(post, path = "/v1/ledgers/{ledger}/transfers/{id}/confirm", tag = "transfers",
    request_body = Option<TransferConfirmation>, params(("ledger" = String, Path), ("id" = String, Path)),
    responses((status = 200, description = "Confirmed, by this request or an earlier one", body = Transfer)))]
async fn confirm_transfer(
    _: Allowed<ToSettle>,
    State(app): State<Arc<App>>,
    Path((ledger, id)): Path<(String, String)>,
    body: JsonBody,
) -> Answer<Transfer> {
    Ok(Reply::ok(app.rushlane.ledger(ledger).confirm_with(&id, body.parse_or_default()?).await?))
}

/// Reduce a held transfer. It stays held until the same time.
///
/// Asking to keep more than it holds gets 409 `exceeds_held`.
#[utoipa::path(post, path = "/v1/ledgers/{ledger}/transfers/{id}/reduce", tag = "transfers",
    request_body = TransferReduction, params(("ledger" = String, Path), ("id" = String, Path)),
    responses((status = 200, description = "Reduced, by this request or an earlier one", body = Transfer)))]
async fn reduce_transfer(
    _: Allowed<ToSettle>,
    State(app): State<Arc<App>>,
    Path((ledger, id)): Path<(String, String)>,
    body: JsonBody,
) -> Answer<Transfer> {
    Ok(Reply::ok(app.rushlane.ledger(ledger).reduce(&id, body.parse()?).await?))
}

/// Release a held transfer.
///
/// Releasing an unknown id makes sure that no transfer takes effect under it later.
#[utoipa::path(post, path = "/v1/ledgers/{ledger}/transfers/{id}/release", tag = "transfers",
    params(("ledger" = String, Path), ("id" = String, Path)),
    responses((status = 200, description = "Nothing is held any more", body = Transfer)))]
async fn release_transfer(
    _: Allowed<ToSettle>,
    State(app): State<Arc<App>>,
    Path((ledger, id)): Path<(String, String)>,
    body: JsonBody,
) -> Answer<Transfer> {
    let EmptyBody {} = body.parse_or_default()?;
    Ok(Reply::ok(app.rushlane.ledger(ledger).release(&id).await?))
}

/// Extend the hold of a transfer.
#[utoipa::path(post, path = "/v1/ledgers/{ledger}/transfers/{id}/extend", tag = "transfers",
    request_body = Extension, params(("ledger" = String, Path), ("id" = String, Path)),
    responses((status = 200, description = "Held at least until the requested time", body = Transfer)))]
async fn extend_transfer(
    _: Allowed<ToSettle>,
    State(app): State<Arc<App>>,
    Path((ledger, id)): Path<(String, String)>,
    body: JsonBody,
) -> Answer<Transfer> {
    let Extension { expires_at } = body.parse()?;
    Ok(Reply::ok(app.rushlane.ledger(ledger).extend(&id, expires_at).await?))
}

/// Refund a confirmed transfer, whole or in part, under an id of the caller's choice.
///
/// Refunding more than remains gets 409 `exceeds_refundable`. The account that was paid must have
/// the funds, unless the refund has `force`.
#[utoipa::path(put, path = "/v1/ledgers/{ledger}/transfers/{id}/refunds/{refund}", tag = "transfers",
    request_body = Option<NewTransferRefund>,
    params(("ledger" = String, Path), ("id" = String, Path), ("refund" = String, Path)),
    responses(
        (status = 201, description = "The request took effect", body = TransferRefund),
        (status = 200, description = "The same request had already taken effect", body = TransferRefund)))]
async fn refund_transfer(
    allowed: Allowed<ToRefund>,
    State(app): State<Arc<App>>,
    Path((ledger, transfer, id)): Path<(String, String, String)>,
    body: JsonBody,
) -> Answer<TransferRefund> {
    let refund: NewTransferRefund = body.parse_or_default()?;
    allowed.check_force(refund.force)?;
    Ok(Reply::written(app.rushlane.ledger(ledger).refund_with(&transfer, &id, refund).await?))
}

/// List a transfer's refunds, by id.
#[utoipa::path(get, path = "/v1/ledgers/{ledger}/transfers/{id}/refunds", tag = "transfers",
    params(("ledger" = String, Path), ("id" = String, Path), ListQuery),
    responses((status = 200, description = "A page of refunds", body = Page<TransferRefund>)))]
async fn list_transfer_refunds(
    _: Allowed<ToRead>,
    State(app): State<Arc<App>>,
    Path((ledger, id)): Path<(String, String)>,
    Query(query): Query<ListQuery>,
) -> Answer<Page<TransferRefund>> {
    Ok(Reply::read(app.rushlane.ledger(ledger).refunds_of(&id, &query.paging()).await?))
}

/// Look a transfer up by its id.
#[utoipa::path(get, path = "/v1/ledgers/{ledger}/transfers/{id}", tag = "transfers",
    params(("ledger" = String, Path), ("id" = String, Path)),
    responses((status = 200, description = "The transfer", body = Transfer)))]
async fn get_transfer(
    _: Allowed<ToRead>,
    State(app): State<Arc<App>>,
    Path((ledger, id)): Path<(String, String)>,
) -> Answer<Transfer> {
    Ok(Reply::ok(app.rushlane.ledger(ledger).get_transfer(&id).await?))
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
struct TransfersQuery {
    /// Only this account's history: the transfers from and to it that were not refused.
    account: Option<String>,
    /// With `account`: `asc` is oldest first, and is the default. `desc` is newest first.
    #[param(inline)]
    order: Option<Order>,
    /// The `next` cursor of the previous page.
    after: Option<String>,
    /// The maximum number of elements in the page.
    #[param(minimum = 1, maximum = 1000, default = 100)]
    limit: Option<usize>,
}

/// List transfers. One account's transfers are listed by time; otherwise the order is by id.
#[utoipa::path(get, path = "/v1/ledgers/{ledger}/transfers", tag = "transfers",
    params(("ledger" = String, Path), TransfersQuery),
    responses((status = 200, description = "A page of transfers", body = Page<Transfer>)))]
async fn list_transfers(
    _: Allowed<ToRead>,
    State(app): State<Arc<App>>,
    Path(ledger): Path<String>,
    Query(TransfersQuery { account, order, after, limit }): Query<TransfersQuery>,
) -> Answer<Page<Transfer>> {
    let (ledger, page) = (app.rushlane.ledger(ledger), app.pages.begin(limit)?);
    let at = in_order(paging_after(after), order);
    let read = async |limit| match &account {
        Some(account) => ledger.history(account, &at.clone().limit(limit)).await,
        None => ledger.transfers(&at.clone().limit(limit)).await,
    };
    let (sample, whole) = (read(page.sample_length()).await?, read(page.limit));
    page.finish(sample, whole).await
}

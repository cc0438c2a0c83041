//! Ledgers and their accounts.

use std::sync::Arc;

use axum::extract::State;
use rushlane::Page;
use rushlane::ledger::{Account, Ledger, NewAccount, NewLedger};
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use crate::App;
use crate::access::{Allowed, ToAdminister, ToRead};
use crate::body::JsonBody;
use crate::params::{ListQuery, Path, Query};
use crate::reply::{Answer, Reply};

pub fn routes() -> OpenApiRouter<Arc<App>> {
    OpenApiRouter::new()
        .routes(routes!(list_ledgers))
        .routes(routes!(create_ledger, get_ledger))
        .routes(routes!(list_accounts))
        .routes(routes!(open_account, get_account))
}

/// List the ledgers, by name.
#[utoipa::path(get, path = "/v1/ledgers", tag = "ledgers", params(ListQuery),
    responses((status = 200, description = "A page of ledgers", body = Page<Ledger>)))]
async fn list_ledgers(
    allowed: Allowed<ToRead>,
    State(app): State<Arc<App>>,
    Query(list): Query<ListQuery>,
) -> Answer<Page<Ledger>> {
    Ok(Reply::read(app.rushlane.ledgers_named(&allowed.names_in("ledgers"), &list.paging()).await?))
}

/// Create a ledger.
///
/// A different request for a ledger that exists gets 409 `already_exists`.
#[utoipa::path(put, path = "/v1/ledgers/{ledger}", tag = "ledgers",
    request_body = Option<NewLedger>, params(("ledger" = String, Path)),
    responses(
        (status = 201, description = "Created", body = Ledger),
        (status = 200, description = "Already created by an identical request", body = Ledger)))]
async fn create_ledger(
    _: Allowed<ToAdminister>,
    State(app): State<Arc<App>>,
    Path(ledger): Path<String>,
    body: JsonBody,
) -> Answer<Ledger> {
    Ok(Reply::written(app.rushlane.ledger(ledger).create(body.parse_or_default()?).await?))
}

/// Read a ledger's settings.
#[utoipa::path(get, path = "/v1/ledgers/{ledger}", tag = "ledgers", params(("ledger" = String, Path)),
    responses((status = 200, description = "The ledger", body = Ledger)))]
async fn get_ledger(
    _: Allowed<ToRead>,
    State(app): State<Arc<App>>,
    Path(ledger): Path<String>,
) -> Answer<Ledger> {
    Ok(Reply::ok(app.rushlane.ledger(ledger).get().await?))
}

/// Open an account, with a balance of 0.
///
/// If the account already exists with a different floor, the response is 409 `already_exists`.
#[utoipa::path(put, path = "/v1/ledgers/{ledger}/accounts/{account}", tag = "ledgers",
    request_body = Option<NewAccount>,
    params(("ledger" = String, Path), ("account" = String, Path)),
    responses(
        (status = 201, description = "Opened", body = Account),
        (status = 200, description = "The account already existed; this is its current state", body = Account)))]
async fn open_account(
    _: Allowed<ToAdminister>,
    State(app): State<Arc<App>>,
    Path((ledger, id)): Path<(String, String)>,
    body: JsonBody,
) -> Answer<Account> {
    let opened = app.rushlane.ledger(ledger).open_account(&id, body.parse_or_default()?).await?;
    Ok(Reply::written(opened).versioned(|account| account.version))
}

/// Read an account.
#[utoipa::path(get, path = "/v1/ledgers/{ledger}/accounts/{account}", tag = "ledgers",
    params(("ledger" = String, Path), ("account" = String, Path)),
    responses((status = 200, description = "The account; its version is the ETag", body = Account)))]
async fn get_account(
    _: Allowed<ToRead>,
    State(app): State<Arc<App>>,
    Path((ledger, id)): Path<(String, String)>,
) -> Answer<Account> {
    Ok(Reply::ok(app.rushlane.ledger(ledger).account(&id).await?).versioned(|it| it.version))
}

/// List a ledger's accounts, by id.
#[utoipa::path(get, path = "/v1/ledgers/{ledger}/accounts", tag = "ledgers",
    params(("ledger" = String, Path), ListQuery),
    responses((status = 200, description = "A page of accounts", body = Page<Account>)))]
async fn list_accounts(
    _: Allowed<ToRead>,
    State(app): State<Arc<App>>,
    Path(ledger): Path<String>,
    Query(list): Query<ListQuery>,
) -> Answer<Page<Account>> {
    Ok(Reply::read(app.rushlane.ledger(ledger).accounts(&list.paging()).await?))
}

//! Ledgers and their accounts.

use std::sync::Arc;

use axum::extract::State;
use rushlane::ledger::{
    Account, AccountEdit, AccountFilter, AccountState, AccountsOpened, Ledger, NewAccount,
    NewLedger,
};
use rushlane::{Metadata, Page};
use serde::Deserialize;
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use crate::App;
use crate::access::{Allowed, ToAdminister, ToRead};
use crate::body::JsonBody;
use crate::params::{IfMatch, ListQuery, Path, Query, with_prefix};
use crate::reply::{Answer, Reply};

pub fn routes() -> OpenApiRouter<Arc<App>> {
    OpenApiRouter::new()
        .routes(routes!(list_ledgers))
        .routes(routes!(create_ledger, get_ledger))
        .routes(routes!(open_accounts, list_accounts))
        .routes(routes!(open_account, get_account, edit_account))
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
struct LedgersQuery {
    /// Only the ledgers whose name starts with this.
    prefix: Option<String>,
    /// The `next` cursor of the previous page.
    after: Option<String>,
    /// The maximum number of elements in the page.
    #[param(minimum = 1, maximum = 1000, default = 100)]
    limit: Option<usize>,
}

/// List the ledgers, by name.
#[utoipa::path(get, path = "/v1/ledgers", tag = "ledgers", params(LedgersQuery),
    responses((status = 200, description = "A page of ledgers", body = Page<Ledger>)))]
async fn list_ledgers(
    allowed: Allowed<ToRead>,
    State(app): State<Arc<App>>,
    Query(LedgersQuery { prefix, after, limit }): Query<LedgersQuery>,
) -> Answer<Page<Ledger>> {
    let names = with_prefix(allowed.names_in("ledgers"), prefix)?;
    let names = Vec::from_iter(names.iter().map(String::as_str));
    Ok(Reply::read(app.rushlane.ledgers_named(&names, &ListQuery { after, limit }.paging()).await?))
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
/// If the account was opened by a different request, the response is 409 `already_exists`.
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

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct NewAccounts {
    /// 1 to 10,000 accounts.
    #[schema(min_items = 1, max_items = 10_000)]
    accounts: Vec<ListedAccount>,
}

/// An account to open, with its id.
#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields, expecting = "an account as a JSON object")]
struct ListedAccount {
    /// The account's name within the ledger.
    id: String,
    /// No payment may take `available` below this amount. The default is 0, and `null` means no floor.
    #[serde(default = "default_floor")]
    floor: Option<i64>,
    /// No payment may take the balance above this amount.
    #[schema(minimum = 0)]
    ceiling: Option<i64>,
    /// The caller's own data.
    metadata: Option<Metadata>,
}

fn default_floor() -> Option<i64> {
    NewAccount::default().floor
}

/// Open many accounts. Accounts that already exist are left unchanged.
#[utoipa::path(post, path = "/v1/ledgers/{ledger}/accounts", tag = "ledgers", request_body = NewAccounts,
    params(("ledger" = String, Path)),
    responses((status = 200, description = "The number of accounts that were new", body = AccountsOpened)))]
async fn open_accounts(
    _: Allowed<ToAdminister>,
    State(app): State<Arc<App>>,
    Path(ledger): Path<String>,
    body: JsonBody,
) -> Answer<AccountsOpened> {
    let NewAccounts { accounts } = body.parse()?;
    let accounts = accounts.into_iter().map(|ListedAccount { id, floor, ceiling, metadata }| {
        let mut account = NewAccount::default();
        (account.floor, account.ceiling, account.metadata) = (floor, ceiling, metadata);
        (id, account)
    });
    Ok(Reply::ok(app.rushlane.ledger(ledger).open_accounts(accounts.collect()).await?))
}

/// Edit an account: freeze, close or reopen it, or change its floor, ceiling or metadata.
///
/// Closing an account that has a balance or a hold gets 409 `wrong_state`. A ceiling below its balance
/// gets 409 `ceiling_exceeded`.
#[utoipa::path(patch, path = "/v1/ledgers/{ledger}/accounts/{account}", tag = "ledgers",
    request_body = AccountEdit,
    params(("ledger" = String, Path), ("account" = String, Path),
        ("If-Match" = Option<String>, Header, description = "The account's ETag")),
    responses((status = 200, description = "The account after the edit", body = Account)))]
async fn edit_account(
    _: Allowed<ToAdminister>,
    State(app): State<Arc<App>>,
    Path((ledger, id)): Path<(String, String)>,
    condition: IfMatch,
    body: JsonBody,
) -> Answer<Account> {
    let account =
        app.rushlane.ledger(ledger).edit_account(&id, body.parse()?, condition.version()).await?;
    Ok(Reply::ok(account).versioned(|account| account.version))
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

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
struct AccountsQuery {
    #[param(ignore)]
    after: Option<String>,
    #[param(ignore)]
    limit: Option<usize>,
    /// Only the accounts whose id starts with this.
    prefix: Option<String>,
    /// Only the accounts in this state.
    state: Option<AccountState>,
}

/// List a ledger's accounts, by id.
///
/// With a filter, a page may be short or empty although more follow.
#[utoipa::path(get, path = "/v1/ledgers/{ledger}/accounts", tag = "ledgers",
    params(("ledger" = String, Path), ListQuery, AccountsQuery),
    responses((status = 200, description = "A page of accounts", body = Page<Account>)))]
async fn list_accounts(
    _: Allowed<ToRead>,
    State(app): State<Arc<App>>,
    Path(ledger): Path<String>,
    Query(AccountsQuery { after, limit, prefix, state }): Query<AccountsQuery>,
) -> Answer<Page<Account>> {
    let filter = AccountFilter::default().prefix(prefix.unwrap_or_default());
    let filter = state.into_iter().fold(filter, AccountFilter::state);
    let paging = ListQuery { after, limit }.paging();
    Ok(Reply::read(app.rushlane.ledger(ledger).accounts_where(&filter, &paging).await?))
}

//! The web console's files, and the routes under `/console/api` that only it uses. Those routes are not part
//! of the API, and may change with the console.

mod archives;
mod files;
mod health;
mod spreadsheets;

use std::sync::Arc;

use axum::Router;

use crate::App;

pub fn routes() -> Router<Arc<App>> {
    files::routes().merge(archives::routes()).merge(health::routes()).merge(spreadsheets::routes())
}

//! The routes, each with its description for the OpenAPI file.

mod auditing;
pub mod claims;
mod events;
mod items;
mod ledgers;
mod sales;
pub mod service;
mod settling;
mod streams;
mod transfers;
mod watching;

use std::sync::Arc;

use utoipa_axum::router::OpenApiRouter;

use super::{App, openapi};

pub fn all() -> OpenApiRouter<Arc<App>> {
    let groups = [
        service::routes(),
        sales::routes(),
        items::routes(),
        claims::routes(),
        ledgers::routes(),
        transfers::routes(),
        events::routes(),
        streams::routes(),
        watching::routes(),
        auditing::routes(),
    ];
    groups.into_iter().fold(OpenApiRouter::with_openapi(openapi::head()), OpenApiRouter::merge)
}

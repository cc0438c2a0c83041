//! Routes about the service itself. They need no key.

use std::sync::Arc;

use axum::Router;
use axum::extract::State;
use axum::http::header;
use axum::routing::get;
use bytes::Bytes;
use serde::Serialize;
use utoipa::OpenApi;
use utoipa::openapi::security::{Http, HttpAuthScheme, SecurityScheme};
use utoipa::openapi::{self, Content, Ref, ResponseBuilder};
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use crate::server::App;
use crate::server::problem::ProblemSchema;
use crate::server::reply::{Answer, Reply};

#[derive(OpenApi)]
#[openapi(
    info(
        title = "Rushlane",
        description = "Correct, fast contended writes on MongoDB. The caller names every write, \
                       so any request can be sent again safely."
    ),
    components(schemas(ProblemSchema)),
    security(("key" = []), ())
)]
struct Description;

#[derive(Serialize, utoipa::ToSchema)]
struct Health {
    /// Always `ok`.
    status: &'static str,
}

pub fn routes() -> OpenApiRouter<Arc<App>> {
    OpenApiRouter::with_openapi(Description::openapi())
        .routes(routes!(healthz))
        .routes(routes!(readyz))
}

/// Liveness. It never touches the store.
#[utoipa::path(get, path = "/healthz", tag = "service", security(()),
    responses((status = 200, description = "The process is serving", body = Health)))]
async fn healthz() -> Reply<Health> {
    Reply::ok(Health { status: "ok" })
}

/// Readiness: whether the store could confirm an answer now.
#[utoipa::path(get, path = "/readyz", tag = "service", security(()),
    responses((status = 200, description = "The store answers", body = Health)))]
async fn readyz(State(app): State<Arc<App>>) -> Answer<Health> {
    app.rushlane.ping().await?;
    Ok(healthz().await)
}

/// Completes the API's description with what all routes share, and serves it.
pub fn description_route(mut description: openapi::OpenApi) -> Router<Arc<App>> {
    let bearer = SecurityScheme::Http(Http::new(HttpAuthScheme::Bearer));
    description.components.get_or_insert_default().add_security_scheme("key", bearer);
    let problem = ResponseBuilder::new()
        .description("An error. After 429, 503 or 504, send the same request again.")
        .content("application/problem+json", Content::new(Some(Ref::from_schema_name("Problem"))))
        .build();
    for item in description.paths.paths.values_mut() {
        let operations = [&mut item.get, &mut item.put, &mut item.post, &mut item.patch];
        for operation in operations.into_iter().flatten() {
            operation.responses.responses.insert("default".to_owned(), problem.clone().into());
        }
    }
    let json = Bytes::from(description.to_pretty_json().expect("it is plain data") + "\n");
    let serve = async move || ([(header::CONTENT_TYPE, "application/json")], json.clone());
    Router::new().route("/openapi.json", get(serve))
}

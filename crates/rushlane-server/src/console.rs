//! The console's files, which are part of the binary. They hold no data, so they need no key.

use std::sync::Arc;

use axum::Router;
use axum::http::header;
use axum::routing::get;

use crate::App;

/// The Content Security Policy. Even if a name were rendered as markup, it could not run scripts or
/// send data anywhere.
const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; \
                      connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'";

macro_rules! files {
    ($($name:literal),*) => { [$(($name, include_str!(concat!("../console/", $name)))),*] };
}

pub fn routes() -> Router<Arc<App>> {
    let files = files!(
        "index.html",
        "console.css",
        "icon.svg",
        "actions.js",
        "api.js",
        "book.js",
        "chart.js",
        "dom.js",
        "find.js",
        "main.js",
        "text.js"
    );
    files.into_iter().fold(Router::new(), |router, (name, text)| {
        let (path, media_type) = match name.rsplit('.').next() {
            Some("html") => ("/".to_owned(), "text/html; charset=utf-8"),
            Some("css") => (format!("/console/{name}"), "text/css; charset=utf-8"),
            Some("svg") => (format!("/console/{name}"), "image/svg+xml"),
            _ => (format!("/console/{name}"), "text/javascript; charset=utf-8"),
        };
        let headers = [
            (header::CONTENT_TYPE, media_type),
            (header::CONTENT_SECURITY_POLICY, POLICY),
            (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
            (header::CACHE_CONTROL, "no-cache"),
        ];
        router.route(&path, get(async move || (headers.clone(), text)))
    })
}

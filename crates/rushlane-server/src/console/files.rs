//! The console's files, which are part of the binary. They hold no data, so they need no key.

use std::sync::Arc;

use axum::Router;
use axum::http::header;
use axum::routing::get;
use include_dir::{Dir, File, include_dir};

use crate::App;

/// The Content Security Policy. Even if a name were rendered as markup, it could not run scripts or
/// send data anywhere.
const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; \
                      connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'";

static FILES: Dir = include_dir!("$CARGO_MANIFEST_DIR/console");

pub fn routes() -> Router<Arc<App>> {
    add_folder(Router::new(), &FILES)
}

fn add_folder(router: Router<Arc<App>>, folder: &'static Dir) -> Router<Arc<App>> {
    folder.files().fold(folder.dirs().fold(router, add_folder), add_file)
}

fn add_file(router: Router<Arc<App>>, file: &'static File) -> Router<Arc<App>> {
    let path = format!("/console/{}", file.path().display()).replace('\\', "/");
    let (path, media_type) = match path.rsplit('.').next() {
        Some("html") => ("/", "text/html; charset=utf-8"),
        Some("css") => (&*path, "text/css; charset=utf-8"),
        Some("svg") => (&*path, "image/svg+xml"),
        Some("js") => (&*path, "text/javascript; charset=utf-8"),
        _ => return router,
    };
    let headers = [
        (header::CONTENT_TYPE, media_type),
        (header::CONTENT_SECURITY_POLICY, POLICY),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
        (header::CACHE_CONTROL, "no-cache"),
    ];
    router.route(path, get(async move || (headers.clone(), file.contents())))
}

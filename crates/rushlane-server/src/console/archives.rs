//! Downloads the file that `rushlane archive` writes.

use std::fs::File;
use std::io::{self, BufWriter, Seek};
use std::sync::Arc;

use axum::Router;
use axum::body::Body;
use axum::extract::State;
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use rushlane::{ArchiveError, BookHandle};
use tokio::runtime::Handle;
use tokio::task::block_in_place;
use tokio_util::io::ReaderStream;

use crate::App;
use crate::access::{Allowed, ToAdminister};
use crate::params::Path;
use crate::problem::Problem;

pub fn routes() -> Router<Arc<App>> {
    Router::new().route("/console/api/archives/{family}/{name}", get(download))
}

async fn download(
    _: Allowed<ToAdminister>,
    State(app): State<Arc<App>>,
    Path((family, name)): Path<(String, String)>,
) -> Result<Response, Problem> {
    let book = app.rushlane.book(&format!("{family}/{name}"))?;
    let _only = app
        .auditing
        .try_lock()
        .map_err(|_| Problem::overloaded("an audit or an archive is running"))?;
    let (file, length) = block_in_place(|| write_archive(&book)).map_err(|error| match error {
        ArchiveError::Store(error) => error.into(),
        error => {
            Problem::new(StatusCode::INTERNAL_SERVER_ERROR, "archive_failed", error.to_string())
        }
    })?;
    let headers = [
        (header::CONTENT_TYPE, "application/octet-stream".to_owned()),
        (header::CONTENT_LENGTH, length.to_string()),
        // A book's name has only letters, digits and a few signs that need no escape.
        (header::CONTENT_DISPOSITION, format!("attachment; filename=\"{name}.rushlane\"")),
    ];
    Ok((headers, Body::from_stream(ReaderStream::new(tokio::fs::File::from_std(file))))
        .into_response())
}

/// The whole archive is written first, so that a failure gets a status of its own and not a short file.
fn write_archive(book: &BookHandle) -> Result<(File, u64), ArchiveError> {
    let mut file = tempfile::tempfile()?;
    Handle::current().block_on(book.archive(BufWriter::new(&file), &|_| {}))?;
    let length = file.stream_position()?;
    file.seek(io::SeekFrom::Start(0))?;
    Ok((file, length))
}

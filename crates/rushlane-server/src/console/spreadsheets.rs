//! Reads an uploaded spreadsheet for a preview. It changes nothing.

use std::io::Write;
use std::sync::Arc;

use axum::routing::post;
use axum::{Extension, Router};
use rushlane::Rejection;
use serde::Deserialize;
use tokio::sync::Mutex;
use tokio::task::block_in_place;

use crate::App;
use crate::access::{Allowed, ToAdminister};
use crate::body::JsonBody;
use crate::params::Query;
use crate::reply::{Answer, Reply};
use crate::spreadsheet::{self, Codes, Items, SheetOptions};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Upload {
    /// The file's name, for messages.
    name: Option<String>,
    sheet: Option<String>,
    encoding: Option<String>,
    header_line: Option<u64>,
    column: Option<String>,
}

/// A workbook takes many times its size in memory, so one is read at a time.
type Turn = Extension<Arc<Mutex<()>>>;

pub fn routes() -> Router<Arc<App>> {
    Router::new()
        .route("/console/api/spreadsheets/items", post(items))
        .route("/console/api/spreadsheets/codes", post(codes))
        .route_layer(Turn::default())
}

async fn items(
    _: Allowed<ToAdminister>,
    turn: Turn,
    Query(upload): Query<Upload>,
    body: JsonBody,
) -> Answer<Items> {
    read(turn, upload, &body, spreadsheet::read_items).await
}

async fn codes(
    _: Allowed<ToAdminister>,
    turn: Turn,
    Query(upload): Query<Upload>,
    body: JsonBody,
) -> Answer<Codes> {
    read(turn, upload, &body, spreadsheet::read_codes).await
}

async fn read<T>(
    turn: Turn,
    Upload { name, sheet, encoding, header_line, column }: Upload,
    body: &JsonBody,
    read_file: fn(&std::path::Path, &SheetOptions) -> anyhow::Result<T>,
) -> Answer<T> {
    let _turn = turn.lock().await;
    let name = name.unwrap_or_else(|| "the file".to_owned());
    let read = || {
        let mut file = tempfile::NamedTempFile::new()?;
        file.write_all(body.bytes())?;
        read_file(file.path(), &SheetOptions { sheet, encoding, header_line, column }).map_err(
            |error| {
                anyhow::anyhow!(
                    format!("{error:#}").replace(&*file.path().to_string_lossy(), &name)
                )
            },
        )
    };
    Ok(Reply::read(block_in_place(read).map_err(|error| Rejection::invalid("file", error))?))
}

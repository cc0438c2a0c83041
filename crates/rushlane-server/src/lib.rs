//! The HTTP API and the web console: a thin layer over the `rushlane` library. This crate serves
//! the `rushlane` binary, and has no stable interface.

mod access;
mod app;
mod batch;
mod body;
mod book_batch;
mod buffers;
mod collections;
mod console;
mod duration;
mod etag;
mod fast_path;
mod json_errors;
mod keys;
mod listen;
mod local;
mod metrics;
mod monitor;
mod openapi;
mod page_memory;
mod params;
mod problem;
mod rate;
mod reply;
mod response;
mod response_memory;
mod router;
mod routes;
mod snapshot;
pub mod spreadsheet;
mod stock_cache;
mod tls;
mod trace;
mod unread_body;
mod upload_memory;

pub use app::{App, Limits};
pub use collections::{Collections, IdType, NamedStock};
pub use duration::parse_duration;
pub use keys::{KeyConfig, Scope};
pub use listen::{bind, serve};
pub use local::LocalApi;
pub use metrics::{Figure, relay_figures};
pub use monitor::{Monitored, serve_monitor};
pub use tls::Tls;

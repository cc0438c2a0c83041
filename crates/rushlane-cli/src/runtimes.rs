//! Runtimes for work that must not wait behind the server's connections. Each lasts as long as the
//! process.

use std::io;

use tokio::runtime::{Builder, Runtime};

/// Builds a runtime for the lanes. A call to the store takes several steps. On the connections'
/// runtime, each step would wait behind hundreds of tasks, and a lease could expire in the meantime.
pub fn lanes() -> io::Result<&'static Runtime> {
    on_half_the_cores("lanes")
}

/// Builds a runtime for a load generator, which must keep its schedule while the server is busy.
pub fn load_generator() -> io::Result<&'static Runtime> {
    on_half_the_cores("load")
}

fn on_half_the_cores(name: &str) -> io::Result<&'static Runtime> {
    let threads = std::thread::available_parallelism()?.get().div_ceil(2);
    let runtime = Builder::new_multi_thread()
        .worker_threads(threads)
        .thread_name(name)
        .enable_all()
        .build()?;
    Ok(Box::leak(Box::new(runtime)))
}

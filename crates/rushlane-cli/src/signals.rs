//! Operating system signals. Each is caught from the moment that its listener is created.

use std::io;

#[cfg(unix)]
use tokio::signal::unix::{Signal, SignalKind, signal};

/// SIGTERM or Ctrl-C.
pub struct Stop {
    #[cfg(unix)]
    signals: [Signal; 2],
}

/// SIGHUP.
pub struct Reload {
    #[cfg(unix)]
    signal: Signal,
}

#[cfg(unix)]
impl Stop {
    pub fn listen() -> io::Result<Self> {
        Ok(Self { signals: [signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?] })
    }

    pub async fn next(&mut self) {
        let [terminate, interrupt] = &mut self.signals;
        tokio::select! {
            _ = terminate.recv() => {}
            _ = interrupt.recv() => {}
        }
    }
}

#[cfg(unix)]
impl Reload {
    pub fn listen() -> io::Result<Self> {
        Ok(Self { signal: signal(SignalKind::hangup())? })
    }

    pub async fn next(&mut self) {
        self.signal.recv().await;
    }
}

#[cfg(not(unix))]
impl Stop {
    pub fn listen() -> io::Result<Self> {
        Ok(Self {})
    }

    pub async fn next(&mut self) {
        _ = tokio::signal::ctrl_c().await;
    }
}

#[cfg(not(unix))]
impl Reload {
    pub fn listen() -> io::Result<Self> {
        Ok(Self {})
    }

    pub async fn next(&mut self) {
        std::future::pending().await
    }
}

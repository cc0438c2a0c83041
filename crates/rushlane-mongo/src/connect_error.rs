//! Why connecting failed.

/// Why there is no connection. Each message is one line, and holds no password.
#[derive(Debug, thiserror::Error)]
pub enum ConnectError {
    /// The URI or an option is malformed.
    #[error("{0}")]
    Invalid(String),
    /// The deployment could not be reached, or it refused access.
    #[error("{0}")]
    Unavailable(String),
}

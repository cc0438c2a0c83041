//! The id of a write that would add again if it were repeated under another.

use std::fmt;

#[derive(clap::Args)]
pub struct RequestId {
    /// Names this change. Under the same id, it is made only once [default: a new id]
    #[arg(long)]
    id: Option<String>,
    #[arg(skip = format!("cli-{:016x}", fastrand::u64(..)))]
    new: String,
}

/// Marks the error of a write that may have taken effect.
#[derive(Debug)]
pub struct InDoubt;

impl fmt::Display for InDoubt {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("the change may or may not have been made")
    }
}

impl RequestId {
    pub fn get(&self) -> &str {
        self.id.as_deref().unwrap_or(&self.new)
    }

    /// Adds how to try again, if the write may have taken effect.
    pub fn explain(&self, error: anyhow::Error) -> anyhow::Error {
        if error.is::<InDoubt>() { self.advise(error) } else { error }
    }

    /// Adds how to try again.
    pub fn advise(&self, error: anyhow::Error) -> anyhow::Error {
        anyhow::anyhow!(
            "{error:#}; to make it only once, run the same command with --id {}",
            self.get()
        )
    }
}

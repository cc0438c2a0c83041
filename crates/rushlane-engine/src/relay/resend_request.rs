//! Lets a process that does not know a relay's target ask the running copy to resend.
//!
//! The request is one record. Its version is odd while a request is open, and even once that is served.

use super::Relay;
use crate::Error;

/// An open request to resend the events that are set aside.
#[doc(hidden)]
pub struct ResendRequest(u64);

#[doc(hidden)]
impl Relay {
    /// Asks the copy that delivers to resend the events that are set aside.
    pub async fn request_resend(&self) -> Result<(), Error> {
        self.records.catch_up().await?;
        // A copy that is serving an earlier request will save the next version, which must not end this one.
        let version = (self.records.resend_version().await? + 1) | 1;
        self.records.save_resend_version(version).await
    }

    /// The open request, if there is one.
    pub async fn resend_request(&self) -> Result<Option<ResendRequest>, Error> {
        let version = self.records.resend_version().await?;
        Ok((version % 2 == 1).then_some(ResendRequest(version)))
    }

    /// Marks a request as served. A request that was made since stays open.
    pub async fn end_resend(&self, ResendRequest(version): ResendRequest) -> Result<(), Error> {
        self.records.save_resend_version(version + 1).await
    }
}

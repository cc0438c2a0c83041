//! Optional rate limits. Each allows a burst of one second's worth, and counts per instance.

use std::num::NonZeroU32;
use std::time::Duration;

use axum::http::StatusCode;
use governor::{DefaultDirectRateLimiter, DefaultKeyedRateLimiter, Quota, RateLimiter};
use rushlane_core::check;

use crate::problem::Problem;

const CLEANUP_PERIOD: Duration = Duration::from_secs(2);

pub struct KeyRate(Option<DefaultDirectRateLimiter>);

impl KeyRate {
    pub fn new(per_second: Option<NonZeroU32>) -> Self {
        Self(per_second.map(|rate| RateLimiter::direct(Quota::per_second(rate))))
    }

    pub fn admit(&self) -> Result<(), Problem> {
        match &self.0 {
            Some(limiter) if limiter.check().is_err() => Err(limited("this key sends too fast")),
            _ => Ok(()),
        }
    }
}

pub struct UserRate(Option<DefaultKeyedRateLimiter<String>>);

impl UserRate {
    pub fn new(per_second: Option<NonZeroU32>) -> Self {
        Self(per_second.map(|rate| RateLimiter::keyed(Quota::per_second(rate))))
    }

    pub fn admit(&self, user: &str) -> Result<(), Problem> {
        let Some(limiter) = &self.0 else { return Ok(()) };
        // The user's name is kept in memory as a map key, so its length is checked first.
        check::id("user", user)?;
        limiter.check_key(&user.to_owned()).map_err(|_| limited("this user sends too fast"))
    }

    /// Periodically drops the users who sent nothing in the last few seconds. It never returns.
    pub async fn forget_idle_users(&self) {
        let Some(limiter) = &self.0 else { return std::future::pending().await };
        loop {
            tokio::time::sleep(CLEANUP_PERIOD).await;
            limiter.retain_recent();
            limiter.shrink_to_fit();
        }
    }
}

fn limited(detail: &'static str) -> Problem {
    Problem::new(StatusCode::TOO_MANY_REQUESTS, "rate_limited", detail)
}

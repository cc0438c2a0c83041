//! Path and query parameters, whose faults are problems like any other.

use axum::extract::{self, FromRequestParts};
use axum::http::request::Parts;
use rushlane::{Paging, Rejection};
use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::problem::Problem;

pub struct Path<T>(pub T);

impl<T: DeserializeOwned + Send, S: Send + Sync> FromRequestParts<S> for Path<T> {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, state: &S) -> Result<Self, Problem> {
        match extract::Path::from_request_parts(parts, state).await {
            Ok(extract::Path(value)) => Ok(Self(value)),
            Err(fault) => Err(Rejection::invalid("path", fault.body_text()).into()),
        }
    }
}

pub struct Query<T>(pub T);

impl<T: DeserializeOwned, S: Send + Sync> FromRequestParts<S> for Query<T> {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, Problem> {
        match extract::Query::try_from_uri(&parts.uri) {
            Ok(extract::Query(value)) => Ok(Self(value)),
            Err(fault) => {
                let text = fault.body_text();
                let reason = text.split_once(": ").map_or(&*text, |(_, reason)| reason);
                Err(Rejection::invalid("query", reason).into())
            }
        }
    }
}

#[derive(Deserialize, utoipa::IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct ListQuery {
    /// The `next` of the page before.
    pub after: Option<String>,
    /// The most elements in the page.
    #[param(minimum = 1, maximum = 1000, default = 100)]
    pub limit: Option<usize>,
}

impl ListQuery {
    pub fn paging(self) -> Paging {
        let after = self.after.into_iter().filter(|cursor| !cursor.is_empty());
        self.limit.into_iter().fold(after.fold(Paging::default(), Paging::after), Paging::limit)
    }
}

//! A batch of claims or transfers for one book. Each element is answered as if it were a request of
//! its own.

use std::sync::LazyLock;

use axum::http::StatusCode;
use rushlane::{Error, Rejection, Written};
use rushlane_core::check;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::value::{RawValue, to_raw_value};

use crate::access::{Allowed, ToClaim};
use crate::body::parse_element;
use crate::metrics::HttpMetrics;
use crate::problem::Problem;
use crate::reply::{Answer, Reply};

/// The answers to a batch, in the order of its elements.
#[derive(Serialize, utoipa::ToSchema)]
pub struct BatchResults<T> {
    #[schema(inline)]
    results: Vec<BatchResult<T>>,
}

/// The response that the element would have received as a request of its own.
#[derive(Serialize, utoipa::ToSchema)]
struct BatchResult<T> {
    status: u16,
    #[schema(inline)]
    body: BatchBody<T>,
}

#[derive(Serialize, utoipa::ToSchema)]
#[serde(untagged)]
enum BatchBody<T> {
    Done(T),
    #[schema(value_type = crate::problem::ProblemSchema)]
    Failed(Failure),
}

#[derive(Serialize)]
#[serde(untagged)]
enum Failure {
    Problem(Problem),
    Encoded(&'static RawValue),
}

/// In an overload, most elements get this body, so it is encoded only once.
static OVERLOADED: LazyLock<Box<RawValue>> =
    LazyLock::new(|| to_raw_value(&Problem::from(Error::Overloaded)).expect("it is plain data"));

/// What is known of a batch's results before the library has answered.
pub enum ResultSlots {
    /// One slot per element. It holds the error of an element that failed validation or a rate
    /// limit, or `None` for an element that was passed on to the library.
    Each(Vec<Option<Problem>>),
    /// The book had no room for this many elements.
    Overloaded(usize),
}

/// Parses and rate-limits the elements of the list `field`. Returns a slot for every element, and
/// the admitted elements with their ids.
pub fn admit<T: DeserializeOwned>(
    field: &str,
    elements: Vec<&RawValue>,
    allowed: &Allowed<ToClaim>,
    check_room: impl FnOnce(usize) -> Result<(), Error>,
    check_element: impl Fn(&T) -> Result<(), Problem>,
) -> Result<(ResultSlots, Vec<(String, T)>), Rejection> {
    check::count(field, elements.len(), 0)?;
    // In an overload, parsing what will be refused would take the time that the wins need.
    if check_room(elements.len()).is_err() {
        return Ok((ResultSlots::Overloaded(elements.len()), Vec::new()));
    }
    let mut admitted = Vec::with_capacity(elements.len());
    let admit = |(index, element)| {
        let (id, request) = parse_element(element)?;
        if index > 0 {
            allowed.admit_another()?;
        }
        check_element(&request)?;
        admitted.push((id, request));
        Ok::<_, Problem>(())
    };
    let slots = elements.into_iter().enumerate().map(admit).map(Result::err).collect();
    Ok((ResultSlots::Each(slots), admitted))
}

impl ResultSlots {
    pub fn fill<T>(
        self,
        decided: Vec<Result<Written<T>, Error>>,
        metrics: &HttpMetrics,
    ) -> Reply<BatchResults<T>> {
        let slots = match self {
            Self::Each(slots) => slots,
            Self::Overloaded(count) => {
                let refusal = |_| BatchResult {
                    status: StatusCode::SERVICE_UNAVAILABLE.as_u16(),
                    body: BatchBody::Failed(Failure::Encoded(&OVERLOADED)),
                };
                return Reply::ok(BatchResults { results: (0..count).map(refusal).collect() });
            }
        };
        let mut decided = decided.into_iter().map(|result| Ok(Reply::written(result?)));
        let answers = slots.into_iter().filter_map(|it| it.map(Err).or_else(|| decided.next()));
        let result = |answer: Answer<T>| {
            let (status, body) = match answer {
                Ok(reply) => (reply.status, BatchBody::Done(reply.value)),
                Err(problem) => (problem.status, BatchBody::Failed(Failure::Problem(problem))),
            };
            metrics.count_if_refused(status);
            BatchResult { status: status.as_u16(), body }
        };
        Reply::ok(BatchResults { results: answers.map(result).collect() })
    }
}

//! Batches, whose elements are each answered as if they were requests of their own.

use rushlane::{Error, Rejection, Written};
use rushlane_core::check;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::value::RawValue;

use crate::access::{Allowed, ToClaim};
use crate::body::parse_element;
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
    Failed(Problem),
}

/// One slot per element of a batch. It holds the error of an element that failed validation or a
/// rate limit, or `None` for an element that was passed on to the library.
pub struct ResultSlots(Vec<Option<Problem>>);

/// Parses and rate-limits the elements of the list `field`. Returns a slot for every element, and
/// the admitted elements with their ids.
pub fn admit<T: DeserializeOwned>(
    field: &str,
    elements: Vec<&RawValue>,
    allowed: &Allowed<ToClaim>,
    check_rate: impl Fn(&T) -> Result<(), Problem>,
) -> Result<(ResultSlots, Vec<(String, T)>), Rejection> {
    check::count(field, elements.len(), 0)?;
    let mut admitted = Vec::with_capacity(elements.len());
    let admit = |(index, element)| {
        let (id, request) = parse_element(element)?;
        if index > 0 {
            allowed.admit_another()?;
        }
        check_rate(&request)?;
        admitted.push((id, request));
        Ok::<_, Problem>(())
    };
    let slots = elements.into_iter().enumerate().map(admit).map(Result::err).collect();
    Ok((ResultSlots(slots), admitted))
}

impl ResultSlots {
    pub fn fill<T>(self, decided: Vec<Result<Written<T>, Error>>) -> Reply<BatchResults<T>> {
        let mut decided = decided.into_iter().map(|result| Ok(Reply::written(result?)));
        let answers = self.0.into_iter().filter_map(|it| it.map(Err).or_else(|| decided.next()));
        let result = |answer: Answer<T>| {
            let (status, body) = match answer {
                Ok(reply) => (reply.status, BatchBody::Done(reply.value)),
                Err(problem) => (problem.status, BatchBody::Failed(problem)),
            };
            BatchResult { status: status.as_u16(), body }
        };
        Reply::ok(BatchResults { results: answers.map(result).collect() })
    }
}

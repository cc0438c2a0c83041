//! Authorization. If the server has API keys, a caller needs a key for the route's scope and book.
//! If it has none, any local program may call, but requests from other web pages are refused.

use std::marker::PhantomData;
use std::net::IpAddr;
use std::sync::Arc;

use axum::extract::FromRequestParts;
use axum::http::request::Parts;
use axum::http::{HeaderName, Method, StatusCode, header};
use rushlane::Rejection;

use crate::App;
use crate::keys::{Key, Scope};
use crate::problem::Problem;

const JSON_TYPES: [&str; 5] = [
    "application/json",
    "application/merge-patch+json",
    "application/x-ndjson",
    "application/jsonl",
    "application/jsonlines",
];

/// The scope that a route requires, expressed as a type.
pub trait RequiredScope {
    const SCOPE: Option<Scope>;
}

/// Any valid key is accepted, whatever its scopes.
pub struct AnyKey;

impl RequiredScope for AnyKey {
    const SCOPE: Option<Scope> = None;
}

macro_rules! scopes {
    ($($name:ident => $scope:ident),*) => {$(
        pub struct $name;

        impl RequiredScope for $name {
            const SCOPE: Option<Scope> = Some(Scope::$scope);
        }
    )*};
}

scopes!(ToClaim => Claim, ToSettle => Settle, ToRefund => Refund, ToRead => Read, ToIngest => Ingest, ToAdminister => Admin);

/// An extractor that checks that the caller may use a route. It runs before the body is read.
pub struct Allowed<N> {
    pub key: Option<Arc<Key>>,
    scope: PhantomData<fn() -> N>,
}

/// The caller of one element of `/v1/batch`. The batch itself has been authenticated.
#[derive(Clone)]
pub struct BatchCaller {
    key: Option<Arc<Key>>,
    /// The batch has counted as one request against the key's rate limit, which covers this element.
    is_first: bool,
}

impl<N> Allowed<N> {
    /// Counts one more request against the key's rate limit, such as a further element of a batch.
    pub fn admit_another(&self) -> Result<(), Problem> {
        self.key.as_ref().map_or(Ok(()), |key| key.rate.admit())
    }

    /// A chargeback needs the scope `admin`, whichever route it comes by.
    pub fn check_force(&self, force: bool) -> Result<(), Problem> {
        check_scope(self.key.as_deref().filter(|_| force), Scope::Admin)
    }

    /// The patterns of the names that the caller may list in one family of books.
    pub fn names_in(&self, family: &str) -> Vec<&str> {
        let names = self.key.as_ref().and_then(|key| key.names_in(family));
        names.map_or_else(|| vec!["*"], Iterator::collect)
    }

    pub fn caller_of_element(&self, index: usize) -> BatchCaller {
        BatchCaller { key: self.key.clone(), is_first: index == 0 }
    }
}

impl<N: RequiredScope> Allowed<N> {
    pub fn in_batch(caller: &BatchCaller, path: &str) -> Result<Self, Problem> {
        let allowed = Self::authorise(caller.key.clone(), path)?;
        if !caller.is_first {
            allowed.admit_another()?;
        }
        Ok(allowed)
    }

    fn authorise(key: Option<Arc<Key>>, path: &str) -> Result<Self, Problem> {
        N::SCOPE.map_or(Ok(()), |scope| check_scope(key.as_deref(), scope))?;
        if let Some(key) = key.as_ref().filter(|key| !key.reaches(path)) {
            return Err(forbidden(format!("the key {:?} is limited to other books", key.name)));
        }
        Ok(Self { key, scope: PhantomData })
    }
}

impl<N: RequiredScope> FromRequestParts<Arc<App>> for Allowed<N> {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, app: &Arc<App>) -> Result<Self, Problem> {
        if let Some(caller) = parts.extensions.get() {
            return Self::in_batch(caller, parts.uri.path());
        }
        let key = match app.keys.are_required {
            true => Some(authenticate(parts, app)?),
            false => refuse_web_pages(parts).map(|()| None)?,
        };
        let allowed = Self::authorise(key, parts.uri.path())?;
        allowed.admit_another()?;
        Ok(allowed)
    }
}

fn check_scope(key: Option<&Key>, scope: Scope) -> Result<(), Problem> {
    let Some(key) = key.filter(|key| !key.allows(scope)) else { return Ok(()) };
    let scope = format!("{scope:?}").to_lowercase();
    Err(forbidden(format!("the key {:?} lacks the scope {scope}", key.name)))
}

fn authenticate(parts: &Parts, app: &App) -> Result<Arc<Key>, Problem> {
    let unauthorized = |detail| Problem::new(StatusCode::UNAUTHORIZED, "unauthorized", detail);
    let (_, secret) = text(parts, header::AUTHORIZATION)
        .and_then(|value| value.split_once(' '))
        .filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer"))
        .ok_or_else(|| unauthorized("send a key as `Authorization: Bearer KEY`"))?;
    app.keys.find(secret.trim().as_bytes()).ok_or_else(|| unauthorized("the key is not known"))
}

fn refuse_web_pages(parts: &Parts) -> Result<(), Problem> {
    // This stops DNS rebinding: a page whose domain resolves to this machine still sends that
    // domain as its `Host`.
    let host = text(parts, header::HOST);
    if !host.is_none_or(is_loopback) {
        return Err(forbidden("without API keys, Host must be localhost or a loopback address"));
    }
    let origin = text(parts, header::ORIGIN);
    let is_own = |origin: &str| match origin.split_once("://") {
        Some(("http" | "https", authority)) => Some(authority) == host,
        _ => false,
    };
    if !origin.is_none_or(is_own) {
        return Err(forbidden("without API keys, pages from other origins are refused"));
    }
    // A page can send other content types to any origin without a CORS preflight, but only by POST.
    // Other methods can therefore accept `curl -X PUT -d`, which labels its body as a form.
    let media_type = text(parts, header::CONTENT_TYPE).and_then(|value| value.split(';').next());
    let is = |name| media_type.is_some_and(|it| it.trim().eq_ignore_ascii_case(name));
    let is_allowed = match parts.method {
        _ if JSON_TYPES.into_iter().any(is) => true,
        Method::GET | Method::HEAD => true,
        _ if parts.uri.path().starts_with("/console/api/") && is("application/octet-stream") => {
            true
        }
        Method::POST => media_type.is_none() && !has_body(parts),
        _ => media_type.is_none() || is("application/x-www-form-urlencoded"),
    };
    if !is_allowed {
        let detail = "send the body with `Content-Type: application/json`";
        let code = Rejection::invalid("Content-Type", detail).code();
        return Err(Problem::new(StatusCode::UNSUPPORTED_MEDIA_TYPE, code, detail));
    }
    Ok(())
}

fn has_body(parts: &Parts) -> bool {
    parts.headers.contains_key(header::TRANSFER_ENCODING)
        || text(parts, header::CONTENT_LENGTH).is_some_and(|length| length != "0")
}

fn is_loopback(host: &str) -> bool {
    let name = match host.strip_prefix('[') {
        Some(bracketed) => bracketed.split(']').next(),
        None => host.split(':').next(),
    };
    name.is_some_and(|name| {
        name.eq_ignore_ascii_case("localhost")
            || name.parse().is_ok_and(|ip: IpAddr| ip.is_loopback())
    })
}

/// Returns a header's value. One that is not ASCII is returned as empty, which matches nothing.
fn text(parts: &Parts, name: HeaderName) -> Option<&str> {
    parts.headers.get(name).map(|value| value.to_str().unwrap_or_default())
}

fn forbidden(detail: impl Into<std::borrow::Cow<'static, str>>) -> Problem {
    Problem::new(StatusCode::FORBIDDEN, "forbidden", detail)
}

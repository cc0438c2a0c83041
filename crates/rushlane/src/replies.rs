//! Reading what MongoDB and its driver say, for the store and the user's collections alike.

use mongodb::bson::Document;
use mongodb::error::{Error, ErrorKind};

pub(crate) const UNAUTHORIZED: i32 = 13;
pub(crate) const NAMESPACE_EXISTS: i32 = 48;
pub(crate) const WRITE_CONFLICT: i32 = 112;
pub(crate) const DUPLICATE_KEY: i32 = 11_000;

pub(crate) fn is_router(hello: &Document) -> bool {
    hello.get_str("msg").is_ok_and(|role| role == "isdbgrid")
}

pub(crate) fn has_code(error: &Error, code: i32) -> bool {
    matches!(&*error.kind, ErrorKind::Command(failure) if failure.code == code)
}

/// The cause of a driver error, in one short line.
pub(crate) fn describe(error: &Error) -> String {
    let cause = match &*error.kind {
        ErrorKind::Authentication { message, .. } => {
            format!(
                "authentication failed; check the user, the password and authSource ({message})"
            )
        }
        ErrorKind::Command(failure) => format!("{} ({})", failure.message, failure.code_name),
        ErrorKind::ServerSelection { message, .. } => describe_topology(message),
        ErrorKind::InvalidArgument { message, .. } => message.clone(),
        other => other.to_string(),
    };
    cause.replace('\n', " ").chars().take(300).collect()
}

/// The driver prints its whole view of the topology. This picks what an operator needs.
fn describe_topology(message: &str) -> String {
    if let Some((_, first_error)) = message.split_once("Error: Kind: ") {
        first_error.split(", labels: ").next().unwrap_or(first_error).to_owned()
    } else if message.contains("RsGhost") {
        "the replica set is not initiated; run rs.initiate() in mongosh".to_owned()
    } else if message.contains("Servers: [  ]") {
        "no server matches the URI; check replicaSet".to_owned()
    } else {
        "no primary answered in time".to_owned()
    }
}

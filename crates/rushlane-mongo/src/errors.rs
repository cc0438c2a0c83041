//! Reading what MongoDB and its driver say, for the store and the user's collections alike.
//!
//! Errors are sorted here, and nowhere else. One that is about a document rejects that document.
//! One that will pass is waited out. Any other stops the work, and nothing is acknowledged.

use mongodb::bson::Document;
use mongodb::error::{
    Error, ErrorKind, NO_WRITES_PERFORMED, SYSTEM_OVERLOADED_ERROR, WriteFailure,
};

pub(crate) const UNAUTHORIZED: i32 = 13;
pub(crate) const NAMESPACE_EXISTS: i32 = 48;
pub(crate) const WRITE_CONFLICT: i32 = 112;
const USER_WRITES_BLOCKED: i32 = 371;
pub(crate) const DUPLICATE_KEY: i32 = 11_000;

/// Whether a write error with this code is known to be caused by one document's content, so that
/// other documents can still be written. Any code that is not listed may concern them all.
pub(crate) fn is_about_the_document(code: i32) -> bool {
    match code {
        // A unique index or the validator refuses it.
        DUPLICATE_KEY | 121 => true,
        // It is too large or too deep, also for a capped collection.
        15 | 116 | 10_003 | 10_334 | 17_419 | 17_420 => true,
        // Its `_id` or a field's name is not allowed.
        52..=57 => true,
        // The update does not fit the stored document: an overflow, a field of another type, a path
        // through a scalar or far beyond an array's end, or a change of `_id`.
        2 | 14 | 28 | 34 | 40 | 66 => true,
        // A compound, hashed or text index cannot hold one of its values.
        171 | 201 | 16_746 | 16_766 | 17_261 | 17_262 => true,
        // A geospatial index cannot hold one of its values.
        13_026 | 13_027 | 13_067 | 13_068 | 16_755 | 16_756 | 16_804 => true,
        _ => false,
    }
}

/// Whether the same command may succeed later. A write may have taken effect all the same.
pub(crate) fn is_passing_code(code: i32) -> bool {
    match code {
        // A server is out of reach.
        6 | 7 | 89 | 133 | 202 | 317 | 384 | 9_001 => true,
        // It is stepping down, stopping, starting or being upgraded.
        91 | 134 | 187 | 189 | 10_058 | 10_107 | 11_600 | 11_602 | 13_435 | 13_436 => true,
        91_331 | 10_045_600 => true,
        // Time ran out, or another operation was in the way.
        24 | 46 | 50 | 64 | WRITE_CONFLICT | 117 | 262 | 290 | 407 | 12_586 | 12_587 => true,
        // Data is moving between shards. mongos 8.0 also answers 82 while writes are blocked.
        82 | 150 | 249 | 319 | 342 | 406 | 453 | 13_388 => true,
        // It is overloaded. 16500 is Cosmos DB's throttle.
        261 | 365 | 402 | 433 | 449 | 450 | 462 | 16_500 => true,
        // An operator has blocked writes, or the disk is full.
        USER_WRITES_BLOCKED | 14_031 => true,
        _ => false,
    }
}

/// Whether the server answered, and refused for a reason that will pass.
pub(crate) fn is_passing_refusal(error: &Error) -> bool {
    error.contains_label(SYSTEM_OVERLOADED_ERROR)
        || refusal_of(error).is_some_and(|(code, _)| is_passing_code(code))
}

/// Whether the same call may succeed later. A write may have taken effect all the same.
pub(crate) fn is_passing(error: &Error) -> bool {
    match &*error.kind {
        ErrorKind::Io(_) | ErrorKind::ServerSelection { .. } => true,
        ErrorKind::ConnectionPoolCleared { .. } => true,
        _ => is_passing_refusal(error),
    }
}

/// Whether a write that ended with this error may have taken effect.
pub(crate) fn leaves_doubt(error: &Error) -> bool {
    is_passing(error)
        || matches!(&*error.kind, ErrorKind::Write(WriteFailure::WriteConcernError(_)))
}

/// Whether a write of one document is known to have been turned away for the time being.
pub(crate) fn was_turned_away(error: &Error) -> bool {
    is_passing(error)
        && (error.contains_label(NO_WRITES_PERFORMED) || has_code(error, USER_WRITES_BLOCKED))
}

/// The server's code and message, for the command or for the first document that it refused.
fn refusal_of(error: &Error) -> Option<(i32, &str)> {
    match &*error.kind {
        ErrorKind::Command(failure) => Some((failure.code, &failure.message)),
        ErrorKind::Write(WriteFailure::WriteError(failure)) => {
            Some((failure.code, &failure.message))
        }
        ErrorKind::InsertMany(failures) => {
            failures.write_errors.as_ref()?.first().map(|it| (it.code, it.message.as_str()))
        }
        _ => None,
    }
}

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
        ErrorKind::Command(failure) if !failure.code_name.is_empty() => {
            format!("{} ({})", failure.message, failure.code_name)
        }
        _ if let Some((code, message)) = refusal_of(error) => format!("{message} (code {code})"),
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

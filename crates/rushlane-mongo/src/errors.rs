//! Classifying and describing the driver's errors, for the store and for users' collections.
//!
//! An error about one document rejects that document. A transient error is retried. Any other error
//! stops the work, and nothing is acknowledged.

use mongodb::error::{
    Error, ErrorKind, NO_WRITES_PERFORMED, SYSTEM_OVERLOADED_ERROR, WriteFailure,
};

use crate::codes::{DUPLICATE_KEY, USER_WRITES_BLOCKED, is_transient_code};

/// The description of a server selection that timed out without any server's error.
pub const NO_PRIMARY: &str = "no primary answered in time";

/// Whether the server answered, and refused for a transient reason.
pub fn is_transient_refusal(error: &Error) -> bool {
    error.contains_label(SYSTEM_OVERLOADED_ERROR)
        || refusal_of(error).is_some_and(|(code, _)| is_transient_code(code))
}

/// Whether the same call may succeed later. A write may still have taken effect.
pub fn is_transient(error: &Error) -> bool {
    match &*error.kind {
        ErrorKind::Io(_) | ErrorKind::ServerSelection { .. } => true,
        ErrorKind::ConnectionPoolCleared { .. } => true,
        _ => is_transient_refusal(error),
    }
}

/// Whether a write that ended with this error may have taken effect.
pub fn may_have_taken_effect(error: &Error) -> bool {
    is_transient(error)
        || matches!(&*error.kind, ErrorKind::Write(WriteFailure::WriteConcernError(_)))
}

/// Whether a write of one document is known to have had no effect, for a transient reason.
pub fn is_transient_without_effect(error: &Error) -> bool {
    is_transient(error)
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

/// Whether the server refused the whole command with this code.
pub fn has_code(error: &Error, code: i32) -> bool {
    matches!(&*error.kind, ErrorKind::Command(failure) if failure.code == code)
}

/// The cause of a driver error, in one short line.
pub fn describe(error: &Error) -> String {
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
        ErrorKind::ServerSelection { message, .. } => {
            first_server_error(message).unwrap_or(NO_PRIMARY).to_owned()
        }
        ErrorKind::InvalidArgument { message, .. } => message.clone(),
        other => other.to_string(),
    };
    cause.replace('\n', " ").chars().take(300).collect()
}

/// Whether a unique index refused a single write.
pub fn is_duplicate_key(error: &Error) -> bool {
    refusal_of(error).is_some_and(|(code, _)| code == DUPLICATE_KEY)
}

/// Whether the server refused a write because of one document's content.
pub fn is_refusal_of_the_document(error: &Error) -> bool {
    refusal_of(error).is_some_and(|(code, _)| crate::codes::is_about_the_document(code))
}

/// Extracts the error of the first server that failed. A server selection error has no code, field
/// or source for it, so it must be parsed from the message.
fn first_server_error(message: &str) -> Option<&str> {
    message.split_once("Error: Kind: ")?.1.split(", labels: ").next()
}

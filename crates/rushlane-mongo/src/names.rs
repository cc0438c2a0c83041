//! The names that a user's collection may have.

/// Refuses a name that belongs to Rushlane's own storage. The error is the message for the user.
pub fn check_user_collection(name: &str) -> Result<(), &'static str> {
    if name.starts_with("rushlane_") {
        return Err("collections named rushlane_… are Rushlane's own");
    }
    Ok(())
}

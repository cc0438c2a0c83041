//! The result of a command, which sets the exit code.

/// The result of a command that was able to run: exit code 0 or 1.
#[derive(Clone, Copy)]
pub enum Verdict {
    Fine,
    FoundFault,
}

impl Verdict {
    pub fn fine_if(is_fine: bool) -> Self {
        if is_fine { Self::Fine } else { Self::FoundFault }
    }
}

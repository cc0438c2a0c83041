//! The result of a command, which sets the exit code.

/// How a command that could run has ended.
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

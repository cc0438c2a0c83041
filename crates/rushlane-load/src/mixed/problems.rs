//! A bounded list of what the audit found.

use serde::Serialize;

const MAX_LISTED: usize = 20;

/// What the audit found wrong.
#[derive(Default, Serialize)]
pub struct Problems {
    /// How many problems there are.
    #[serde(rename = "problem_count")]
    pub count: u64,
    /// The first 20 of them.
    #[serde(rename = "problems")]
    pub listed: Vec<String>,
}

impl Problems {
    pub(super) fn add(&mut self, problem: String) {
        self.count += 1;
        if self.listed.len() < MAX_LISTED {
            self.listed.push(problem);
        }
    }
}

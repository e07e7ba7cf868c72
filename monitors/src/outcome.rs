//! What a check came to on one run.

use std::fmt;

use invigil_ingest::{Time, Value};

/// A whole gets the highest verdict of its parts.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Verdict {
    /// Never exercised.
    #[default]
    None,
    Pass,
    Inconclusive,
    Fail,
    Error,
}

impl fmt::Display for Verdict {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.pad(["none", "pass", "inconclusive", "fail", "error"][*self as usize])
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Outcome {
    pub verdict: Verdict,
    pub activations: u64,
    pub violations: u64,
    pub first_violation: Option<Time>,
    /// `None` if there is none, or it is infinite.
    pub margin: Option<f64>,
    /// Where the margin was reached.
    pub closest: Option<Finding>,
    /// The first few violations.
    pub failures: Vec<Finding>,
    /// The first few places that could not be judged and were not forgiven.
    pub doubts: Vec<Finding>,
    /// For how long a `when` check was unknown, forgiven or not.
    pub unjudged: Time,
    /// How many instances of an `on` check ended inconclusive, forgiven or not.
    pub unjudged_instances: u64,
    /// Whether its `when` was never true, or its trigger never happened.
    pub was_never_active: bool,
    /// What the error is, what would settle an inconclusive check, or why a check was never exercised.
    pub explanation: Option<String>,
    /// Names that look misspelt.
    pub warnings: Vec<String>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Finding {
    pub start: Time,
    /// The first instant after it.
    pub end: Time,
    /// What the check read at the start. A signal with no sample yet, or a field that the record lacks, is `None`.
    pub values: Vec<(String, Option<Value>)>,
    pub reason: Option<String>,
}

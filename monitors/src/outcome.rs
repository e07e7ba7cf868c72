//! The result of one check on one run.

use std::fmt;

use invigil_ingest::{Time, Value};
use serde::{Deserialize, Serialize};

/// What a check or a run came to, from lowest to highest. A whole gets the highest verdict of its
/// parts.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize,
)]
pub enum Verdict {
    /// It was never exercised.
    #[default]
    None,
    /// It was exercised, and held wherever it applied.
    Pass,
    /// It did not fail, but something that it needed is unknown or was lost.
    Inconclusive,
    /// It was violated.
    Fail,
    /// It cannot be judged.
    Error,
}

impl Verdict {
    pub const ALL: [Verdict; 5] = [
        Verdict::None,
        Verdict::Pass,
        Verdict::Inconclusive,
        Verdict::Fail,
        Verdict::Error,
    ];
}

impl std::str::FromStr for Verdict {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Verdict, Self::Err> {
        Verdict::ALL
            .into_iter()
            .find(|verdict| verdict.to_string() == text)
            .ok_or("this is not a verdict")
    }
}

impl fmt::Display for Verdict {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.pad(["none", "pass", "inconclusive", "fail", "error"][*self as usize])
    }
}

/// A check's verdict on one run, with the counts and findings behind it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Outcome {
    pub verdict: Verdict,
    pub activations: u64,
    pub violations: u64,
    pub first_violation: Option<Time>,
    /// The least margin, or `None` if there is none or it is infinite.
    pub margin: Option<f64>,
    /// Where the margin was reached.
    pub closest: Option<Finding>,
    /// The first few violations.
    pub failures: Vec<Finding>,
    /// The violations after those, if [`crate::Rules::keep_further_failures`] asked for them.
    pub further_failures: Vec<Finding>,
    /// The first few places that could not be judged and were not forgiven.
    pub doubts: Vec<Finding>,
    /// For how long a `when` check was unknown, forgiven or not.
    pub unjudged: Time,
    /// How many instances of an `on` check ended inconclusive, forgiven or not.
    pub unjudged_instances: u64,
    /// Whether its `when` was never true, or its trigger never happened.
    pub was_never_active: bool,
    /// What the error is, what would settle an inconclusive check, or why a check was never
    /// exercised.
    pub explanation: Option<String>,
    /// Warnings about names that look misspelt.
    pub warnings: Vec<String>,
    /// Whether it is inconclusive because the run was no valid test of it.
    pub is_invalid: bool,
    pub measurements: Vec<Measurement>,
    /// For a check with `per`, the outcome of each key, in the order of their first records. These
    /// have no findings of their own.
    pub slices: Vec<Outcome>,
    /// For a check with a scope, the outcomes of the first intervals. These have no findings of
    /// their own.
    pub intervals: Vec<Outcome>,
    pub interval_count: u64,
    /// How many intervals went unjudged because `trim` left nothing of them.
    pub trimmed_away: u64,
    /// The start and end of the first interval that was trimmed away.
    pub first_trimmed_away: Option<(Time, Time)>,
    /// If this is the outcome of one key, the name and value of each part of that key.
    pub key: Vec<(String, Value)>,
    /// If this is an interval's outcome, its start and end.
    pub interval: Option<(Time, Time)>,
}

impl Outcome {
    /// Makes the outcome inconclusive, and drops the findings and the margin, which came from data
    /// that cannot be trusted.
    pub fn withhold_pass(&mut self, explanation: String) {
        *self = Outcome {
            verdict: Verdict::Inconclusive,
            activations: self.activations,
            warnings: std::mem::take(&mut self.warnings),
            explanation: Some(explanation),
            ..Outcome::default()
        };
    }

    /// Turns `pass` or `none` into `inconclusive`. A failure stands.
    pub fn doubt(&mut self, explanation: String) {
        if self.verdict < Verdict::Inconclusive {
            self.verdict = Verdict::Inconclusive;
            self.explanation = Some(explanation);
        }
    }

    pub(crate) fn findings_mut(&mut self) -> impl Iterator<Item = &mut Finding> {
        self.failures
            .iter_mut()
            .chain(&mut self.doubts)
            .chain(&mut self.closest)
    }
}

/// The value of a `measure` at the end of a run or an interval.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Measurement {
    pub name: String,
    /// The value, or `None` if it is unknown.
    pub value: Option<Value>,
    pub unit: Option<String>,
    /// Why the measure could not be taken at all.
    pub problem: Option<String>,
}

/// Whether a check's failure fails the run, or is only a warning.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Severity {
    #[default]
    Error,
    Warning,
}

impl fmt::Display for Severity {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.pad(["error", "warning"][*self as usize])
    }
}

/// What the rules say about a check's result.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Labels {
    pub severity: Severity,
    pub requirements: Vec<String>,
    pub tags: Vec<String>,
    /// The reason for the waiver, if the check is waived.
    pub waiver: Option<String>,
}

/// A stretch of time in which a check failed, could not be judged, or came closest to failing.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Finding {
    pub start: Time,
    /// The first instant after the stretch.
    pub end: Time,
    /// What the check read at the start. A signal with no sample yet, or a field that the record
    /// lacks, is `None`.
    pub values: Vec<(String, Option<Value>)>,
    pub reason: Option<String>,
    /// When the `forbid` or the `without` that failed an instance came.
    pub forbidden_at: Option<Time>,
    /// For a check with `per`, the name and value of each part of the key that it was found for.
    pub key: Vec<(String, Value)>,
    /// The start and end of the scope's interval that it lies in.
    pub interval: Option<(Time, Time)>,
}

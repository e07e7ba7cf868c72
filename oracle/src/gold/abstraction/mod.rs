//! An abstraction says what matters when a run is compared with a gold standard.
//!
//! This file has its settings, and `parse` reads them from lines of text. `tolerance` and
//! `expectation` have the two settings that have parts of their own. `bookkeeping` has the lines
//! that a ULog or a bag starts with.

mod bookkeeping;
mod expectation;
mod parse;
mod tolerance;

pub use expectation::DeviationKind;
pub(crate) use expectation::Expectation;
use invigil_ingest::Time;
use regex::Regex;
pub(crate) use tolerance::Tolerance;

use crate::syntax::{Names, Pattern};

const DEFAULT_LOOKAHEAD: usize = 1_000;

/// The settings of an abstraction's lines. Most fields are named after their line.
#[derive(Clone, Debug)]
pub struct Abstraction {
    /// The events and signals to compare. If it is empty, all are compared.
    pub(crate) only: Vec<Names>,
    pub(crate) ignored: Vec<Names>,
    /// The fields that are left out unless another line asks for them.
    bookkeeping: Vec<Names>,
    /// The `compare` lines, which put bookkeeping back.
    compared: Vec<Names>,
    /// The fields that must be there, with any value.
    pub(crate) masked: Vec<Names>,
    /// What may differ in any text.
    pub(crate) masked_text: Vec<Regex>,
    pub(crate) streams: Vec<StreamRule>,
    /// The `align` line. Without one, a run is compared from its first record.
    pub(crate) origin: Option<AlignRule>,
    /// How much of each run is compared, from its origin.
    pub(crate) until: Time,
    /// How much earlier or later an event may come, if its time is compared.
    pub(crate) timing: Option<Time>,
    /// How many events of a stream may be out of step.
    pub(crate) lookahead: usize,
    /// The `tolerance` lines. One with no names is for every signal and field.
    tolerances: Vec<(Vec<Names>, Tolerance)>,
    /// The `max_age` lines. One with no names is for every signal.
    pub(crate) max_ages: Vec<(Vec<Names>, Time)>,
    keep_last: Vec<Names>,
    pub(crate) assumes_complete_log: bool,
    pub(crate) warmup: Time,
    pub(crate) cooldown: Time,
    pub(crate) expectations: Vec<Expectation>,
    pub(crate) requirements: Vec<String>,
    /// The lines as a recorded gold standard stores them. It lacks the expected deviations, which
    /// belong to one scenario.
    pub(crate) text: String,
    /// Whether `text` lacks a line, because the stored formats cannot spell it.
    pub(crate) has_unstorable_line: bool,
}

/// An `align` line: the record from which a run is compared, and from which its times count.
#[derive(Clone, Debug)]
pub(crate) struct AlignRule {
    pub pattern: Pattern,
    /// The pattern as it was written.
    pub written: String,
}

/// A `stream` line: events that keep their own order, but may interleave with the rest.
#[derive(Clone, Debug)]
pub(crate) struct StreamRule {
    /// The events that it takes. If it is empty, it takes all.
    pub events: Vec<Names>,
    /// The field whose values split the stream further. `event` stands for the event's name.
    pub key: Option<String>,
    /// The line as it was written, which is the stream's name.
    pub written: String,
}

impl Default for Abstraction {
    fn default() -> Abstraction {
        Abstraction {
            only: Vec::new(),
            ignored: Vec::new(),
            bookkeeping: Vec::new(),
            compared: Vec::new(),
            masked: Vec::new(),
            masked_text: Vec::new(),
            streams: Vec::new(),
            origin: None,
            until: Time::MAX,
            timing: None,
            lookahead: DEFAULT_LOOKAHEAD,
            tolerances: Vec::new(),
            max_ages: Vec::new(),
            keep_last: Vec::new(),
            assumes_complete_log: false,
            warmup: 0,
            cooldown: 0,
            expectations: Vec::new(),
            requirements: Vec::new(),
            text: String::new(),
            has_unstorable_line: false,
        }
    }
}

impl Abstraction {
    pub fn has_expectations(&self) -> bool {
        !self.expectations.is_empty()
    }

    /// Returns the tolerance for a signal's name, or for a field's with and without its event's.
    pub(crate) fn tolerance(&self, names: &[&str]) -> Tolerance {
        last_that_fits(&self.tolerances, names).unwrap_or_default()
    }

    pub(crate) fn max_age(&self, signal: &str) -> Option<Time> {
        last_that_fits(&self.max_ages, &[signal])
    }

    /// Returns true if only the last of a signal's samples at one instant is compared.
    pub(crate) fn keeps_last(&self, signal: &str) -> bool {
        self.assumes_complete_log || self.keep_last.iter().any(|names| names.fit(signal))
    }

    /// Returns true if any of its settings is a duration.
    pub(crate) fn measures_time(&self) -> bool {
        let is_shifted = self
            .tolerances
            .iter()
            .any(|(_, tolerance)| tolerance.lead > 0 || tolerance.lag > 0);
        let has_an_age = self.max_ages.iter().any(|&(_, age)| age < Time::MAX);
        is_shifted
            || has_an_age
            || self.timing.is_some()
            || self.until < Time::MAX
            || self.warmup > 0
            || self.cooldown > 0
    }
}

/// Returns the setting of the last line that names one of `names`, or that has no names.
fn last_that_fits<T: Copy>(lines: &[(Vec<Names>, T)], names: &[&str]) -> Option<T> {
    let matches = |pattern: &Names| names.iter().any(|name| pattern.fit(name));
    lines
        .iter()
        .rfind(|(patterns, _)| patterns.is_empty() || patterns.iter().any(matches))
        .map(|&(_, setting)| setting)
}

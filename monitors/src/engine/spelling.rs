//! Watches for texts that are nearly those which the rules test for. `mode != "FAULT"` holds for `Fault`.

use std::sync::Arc;

use compact_str::CompactString;
use foldhash::HashSet;
use invigil_ingest::{Batch, SignalId, Value, Values, is_near_miss, is_respelling};
use regex::Regex;
use serde::{Deserialize, Serialize};

use crate::formula::FormulaId;

/// How many different texts of a signal are remembered as looked at. It only saves time.
const REMEMBERED: usize = 1024;

/// A text that the rules compare a signal with, or look for in it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct TextTest {
    pub id: FormulaId,
    pub written: String,
    /// For a part or a pattern: the test itself, and the same with letter case ignored.
    #[serde(with = "serde_regex")]
    pub patterns: Vec<Regex>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Sightings {
    has_come: bool,
    /// The first text that differed only in case, padding or punctuation.
    respelling: Option<CompactString>,
    near_miss: Option<CompactString>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct TextWatch {
    pub signal: SignalId,
    pub tests: Arc<[TextTest]>,
    /// One for each test.
    pub sightings: Vec<Sightings>,
    #[serde(skip)]
    looked_at: HashSet<CompactString>,
}

impl Sightings {
    /// The text that the rules may have meant. A near miss is another word, if the log has both.
    pub fn suspect(&self) -> Option<&str> {
        self.respelling.as_ref().or(self.near_miss.as_ref().filter(|_| !self.has_come)).map(CompactString::as_str)
    }
}

impl TextWatch {
    pub fn new(signal: SignalId, tests: Vec<TextTest>) -> TextWatch {
        TextWatch {
            signal,
            sightings: vec![Sightings::default(); tests.len()],
            tests: tests.into(),
            looked_at: HashSet::default(),
        }
    }

    pub fn watch(&mut self, batch: &Batch) {
        let Values::Mixed(values) = &batch.column(self.signal).values else { return };
        for run in values.chunk_by(|value, next| value == next) {
            if let Value::Text(text) = &run[0]
                && !self.looked_at.contains(text)
            {
                self.look_at(text);
                if self.looked_at.len() < REMEMBERED {
                    self.looked_at.insert(text.clone());
                }
            }
        }
    }

    fn look_at(&mut self, text: &CompactString) {
        // A text that the rules name too is meant to differ.
        let is_named = self.tests.iter().any(|test| test.patterns.is_empty() && test.written == *text);
        for (test, sightings) in self.tests.iter().zip(&mut self.sightings) {
            let is_open = !sightings.has_come && sightings.near_miss.is_none();
            let is_near = match &test.patterns[..] {
                [exact, in_any_case] => {
                    sightings.has_come = sightings.has_come || exact.is_match(text);
                    is_open && in_any_case.is_match(text)
                }
                _ if is_named => {
                    sightings.has_come |= test.written == *text;
                    false
                }
                _ => {
                    if sightings.respelling.is_none() && is_respelling(&test.written, text) {
                        sightings.respelling = Some(text.clone());
                    }
                    is_open && is_near_miss(&test.written, text)
                }
            };
            if is_near {
                sightings.near_miss = Some(text.clone());
            }
        }
    }
}

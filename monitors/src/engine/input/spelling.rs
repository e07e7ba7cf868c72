//! Watches for texts that are nearly those which the rules test for. `mode != "FAULT"` holds for
//! `Fault`.

use std::sync::Arc;

use compact_str::CompactString;
use foldhash::HashSet;
use indexmap::IndexSet;
use invigil_ingest::{Batch, SignalId, Value, Values, is_near_miss, is_respelling};
use regex::Regex;
use serde::{Deserialize, Serialize};

use crate::model::formula::FormulaId;

/// How many different texts of a signal are remembered as inspected. The set only saves time.
const REMEMBERED: usize = 1024;
/// How many suspect texts are kept. One is enough for a doubt, but a check may name some of them
/// itself.
const MAX_SUSPECTS: usize = 16;

/// A text that the rules compare a signal with, or look for in it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct TextTest {
    pub id: FormulaId,
    pub written: String,
    /// A test for a part or a pattern has two: the test itself, and the same with letter case
    /// ignored. A test for equality has none.
    #[serde(with = "serde_regex")]
    pub patterns: Vec<Regex>,
}

/// The texts of a run that met one test, or nearly did.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct TextMatches {
    /// Whether some text has met the test.
    has_come: bool,
    /// The first texts that differed only in case, padding or punctuation.
    respellings: IndexSet<CompactString>,
    /// The first texts that came close in another way, before any met the test.
    near_misses: IndexSet<CompactString>,
}

/// Compares the texts of one signal with all the tests of it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct TextWatch {
    pub signal: SignalId,
    pub tests: Arc<[TextTest]>,
    /// The matches of each test.
    pub matches: Vec<TextMatches>,
    #[serde(skip)]
    looked_at: HashSet<CompactString>,
}

impl TextMatches {
    /// Returns the texts that the rules may have meant. If the log also has the exact text, a near
    /// miss is taken to be another word.
    pub fn suspects(&self) -> impl Iterator<Item = &str> {
        let near_misses = if self.has_come {
            Default::default()
        } else {
            self.near_misses.iter()
        };
        self.respellings
            .iter()
            .chain(near_misses)
            .map(CompactString::as_str)
    }
}

impl TextWatch {
    pub fn new(signal: SignalId, tests: Vec<TextTest>) -> TextWatch {
        TextWatch {
            signal,
            matches: vec![TextMatches::default(); tests.len()],
            tests: tests.into(),
            looked_at: HashSet::default(),
        }
    }

    pub fn watch(&mut self, batch: &Batch) {
        self.watch_values(&batch.column(self.signal).values);
    }

    fn watch_values(&mut self, values: &Values) {
        let Values::Mixed(values) = values else {
            return;
        };
        for run in values.chunk_by(|value, next| value == next) {
            if let Value::List(elements) = &run[0] {
                self.watch_values(elements);
            } else if let Value::Text(text) = &run[0]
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
        for (test, matches) in self.tests.iter().zip(&mut self.matches) {
            let TextMatches {
                has_come,
                respellings,
                near_misses,
            } = matches;
            let is_open = !*has_come && near_misses.len() < MAX_SUSPECTS;
            let is_near = if let [exact, in_any_case] = &test.patterns[..] {
                *has_come = *has_come || exact.is_match(text);
                is_open && in_any_case.is_match(text)
            } else {
                *has_come |= test.written == *text;
                if respellings.len() < MAX_SUSPECTS && is_respelling(&test.written, text) {
                    respellings.insert(text.clone());
                }
                is_open && is_near_miss(&test.written, text)
            };
            if is_near {
                near_misses.insert(text.clone());
            }
        }
    }
}

//! A gold standard: good runs, and the abstraction through which other runs are compared with them.
//!
//! `recording` reduces one good run to what the abstraction keeps. [`Gold::new`] has `validate`
//! check the recordings, and builds a tube for each signal. `file` stores the result, `units`
//! converts a run's samples to its units, and `outline` gives what a page draws of it.

mod file;
mod outline;
mod recording;
mod units;
mod validate;

use std::collections::BTreeSet;
use std::sync::Arc;

pub use file::GoldFile;
use indexmap::IndexMap;
use invigil_ingest::{DoubtScope, InputError, Time, format_time};
pub(crate) use recording::Stream;
pub use recording::{Recorder, Recording};

use crate::gold::abstraction::Abstraction;
use crate::gold::projection::{reads_records_of, reads_values_of};
use crate::gold::tube::Tube;
use crate::quality::concerns::concerns;

/// A gold standard, ready for runs to be compared with it.
#[derive(Debug)]
pub struct Gold {
    pub(crate) abstraction: Abstraction,
    /// The good runs. Events are compared with those of the first.
    pub(crate) runs: Vec<Recording>,
    /// The tube of each signal, by its name.
    pub(crate) tubes: IndexMap<String, Tube>,
    /// The lengths of the shortest and the longest run.
    pub(crate) lengths: (Time, Time),
    /// The file that it is reported as coming from, and the line.
    pub place: (String, usize),
}

impl Gold {
    /// Joins good runs, each of which must have been recorded through `abstraction`. `name` is what
    /// messages call the gold standard.
    pub fn new(
        name: &str,
        abstraction: Abstraction,
        runs: Vec<Recording>,
    ) -> Result<Gold, InputError> {
        let in_gold = |error: InputError| error.in_input(name);
        let signals: BTreeSet<_> = runs.iter().flat_map(|run| run.signals.keys()).collect();
        validate::abstraction_and_runs(&abstraction, &runs, &signals).map_err(in_gold)?;

        let mut tubes = IndexMap::new();
        for signal in signals {
            let tolerance = abstraction.tolerance(&[signal]);
            validate::signal(signal, &tolerance, &runs).map_err(in_gold)?;
            let changes = runs.iter().map(|run| Arc::clone(&run.signals[signal]));
            let mut tube = Tube::new(changes.collect(), tolerance, abstraction.max_age(signal));
            let tied = runs.iter().filter_map(|run| run.tied.get(signal));
            tube.tied.extend(tied.flatten().cloned());
            tube.tied.sort_by_key(|&(time, _)| time);
            tubes.insert(signal.clone(), tube);
        }

        let lengths = || runs.iter().map(|run| run.length);
        Ok(Gold {
            lengths: (
                lengths().min().unwrap_or(Time::MAX),
                lengths().max().unwrap_or(0),
            ),
            abstraction,
            runs,
            tubes,
            place: (name.to_owned(), 1),
        })
    }

    /// Returns true if some run comes from format 1, which has only the last sample of each
    /// instant, and no absences.
    pub(crate) fn is_of_format_1(&self) -> bool {
        self.runs.iter().any(|run| run.is_of_format_1)
    }

    /// Returns the doubts that the decoders had about its runs.
    pub(crate) fn doubts(&self) -> impl Iterator<Item = &InputError> {
        self.runs.iter().flat_map(|run| &run.doubts)
    }

    /// Returns true if such a doubt about a log could change the result of a comparison.
    pub(crate) fn depends_on(&self, concern: &DoubtScope) -> bool {
        let abstraction = &self.abstraction;
        !abstraction.assumes_complete_log
            && match concern {
                DoubtScope::Everything => true,
                DoubtScope::Durations => abstraction.measures_time(),
                DoubtScope::Times(event) => {
                    abstraction.measures_time() && reads_records_of(abstraction, event)
                }
                DoubtScope::Fields(event) | DoubtScope::Occurrences(event) => {
                    reads_records_of(abstraction, event)
                }
                DoubtScope::Values(signal) => reads_values_of(abstraction, signal),
                // Both runs are read alike, and a diff says only that the two files agree.
                DoubtScope::Signal(_) | DoubtScope::Records(_) => false,
            }
    }

    /// Refuses a gold standard that its file could not hold. The file has only changes, and no
    /// trace of a doubt or a silence.
    pub fn check_is_whole(&self) -> Result<(), InputError> {
        if self.abstraction.has_unstorable_line {
            let message = r"a recorded gold standard cannot have `\n` in a text of its abstraction";
            let remedy =
                r"write `\\n` for a backslash and an n, or give that line with each comparison";
            return Err(InputError::new(message, remedy).in_input(&self.place.0));
        }
        if let Some((_, doubt)) =
            concerns(self.doubts()).find(|(concern, _)| self.depends_on(concern))
        {
            return Err(InputError {
                message: format!(
                    "a gold standard must be beyond doubt, but {}",
                    doubt.message
                ),
                ..doubt.clone()
            });
        }
        let Some((run, silent)) = self
            .runs
            .iter()
            .find_map(|run| Some((run, run.silent.first()?)))
        else {
            return Ok(());
        };
        let since = format_time(run.origin.saturating_add(silent.silence.last_sample));
        let message = format!(
            "a gold standard must be whole, but after {since}, {}",
            silent.describe()
        );
        Err(InputError::new(message, silent.advice()).in_input(&run.name))
    }

    /// Returns how many runs, events and signals it has.
    pub fn size(&self) -> [usize; 3] {
        [self.runs.len(), self.runs[0].events.len(), self.tubes.len()]
    }

    pub fn into_runs(self) -> (Abstraction, Vec<Recording>) {
        (self.abstraction, self.runs)
    }
}

//! Finds ties: instants at which a signal has several samples.

use std::sync::Arc;

use invigil_ingest::{Batch, Column, SignalId, Time, Value};
use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

use super::progress::Progress;
use crate::engine::data::trace::{Sample, Trace};
use crate::limits::MAX_TIED_SAMPLES;
use crate::model::formula::Stream;

/// Two or more different samples of a signal at one instant.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Tie {
    pub time: Time,
    pub signal: SignalId,
    /// Each sample, with its record's position in the run. A sample that is the same as the one
    /// before is left out.
    pub samples: Arc<[(u64, Value)]>,
    /// Whether an interval opens or closes at this instant, so that only the last sample surely
    /// lies in it.
    pub is_at_a_bound: bool,
}

/// A sample that takes back the earlier ones of its instant. Another follows it in its record.
pub(super) const RETRACTION: f64 = f64::from_bits(f64::NAN.to_bits() | 3);

pub(super) fn is_retraction(number: f64) -> bool {
    number.to_bits() == RETRACTION.to_bits()
}

/// Holds a signal's samples at the latest instant, at which more may still come.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct TieFinder {
    time: Time,
    samples: SmallVec<[(u64, Value); 1]>,
    /// The time of the first tie, which is kept for explanations.
    pub first_time: Option<Time>,
}

/// A signal's samples in one batch.
pub(crate) struct Samples<'a, F> {
    pub signal: SignalId,
    pub column: &'a Column,
    pub time_of: F,
    /// How many records came before the batch.
    pub records_before: u64,
    /// Whether each sample has an instant of its own, which no earlier sample had.
    pub are_distinct: bool,
}

impl TieFinder {
    /// Adds the ties before `until` to `found`.
    pub fn step(
        &mut self,
        samples: Samples<impl Fn(u32) -> Time>,
        until: Time,
        found: &mut Vec<Tie>,
    ) {
        let Samples {
            signal,
            column,
            time_of,
            records_before,
            are_distinct,
        } = samples;
        let first_to_matter = if are_distinct {
            column.rows.len().saturating_sub(1)
        } else {
            0
        };
        for (index, &row) in column.rows.iter().enumerate().skip(first_to_matter) {
            if time_of(row) != self.time {
                self.close(signal, found);
                self.time = time_of(row);
            }
            self.push(records_before + u64::from(row), column.values.get(index));
        }
        if self.time < until {
            self.close(signal, found);
        }
    }

    fn push(&mut self, order: u64, value: Value) {
        if matches!(value, Value::Number(number) if is_retraction(number)) {
            return self.samples.clear();
        }
        if self
            .samples
            .last()
            .is_some_and(|(_, last)| last.same(&value))
        {
            return;
        }
        if self.samples.len() == MAX_TIED_SAMPLES {
            // One unknown sample stands for all that there is no room for.
            self.samples.pop();
            self.samples[MAX_TIED_SAMPLES - 2].1 = Value::UNKNOWN;
        }
        self.samples.push((order, value));
    }

    /// Ends the present instant, and adds it to `found` if it is a tie.
    fn close(&mut self, signal: SignalId, found: &mut Vec<Tie>) {
        if self.samples.len() > 1 {
            self.first_time.get_or_insert(self.time);
            found.push(Tie {
                time: self.time,
                signal,
                samples: self.samples.drain(..).collect(),
                is_at_a_bound: false,
            });
        }
        self.samples.clear();
    }
}

/// Gives a series that is NaN at the instants that have several samples, different or not, and 1
/// elsewhere.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Repeats {
    latest: Option<Time>,
    /// Whether the latest instant has had several samples.
    is_repeated: bool,
    /// The first instant that had several samples, which is kept for explanations.
    pub first_time: Option<Time>,
}

impl Repeats {
    pub fn step(
        &mut self,
        signal: SignalId,
        batch: &Batch,
        from: Time,
        progress: Progress,
        out: &mut Trace<f64>,
    ) {
        let Progress {
            start,
            until,
            profiles,
            ..
        } = progress;
        let rows = if profiles.of(Stream::Signal(signal)).keeps_last {
            &[][..]
        } else {
            &batch.column(signal).rows
        };
        for time in rows.iter().map(|&row| batch.times[row as usize] - start) {
            if self.latest == Some(time) {
                self.is_repeated = true;
            } else {
                self.close(from, out);
                self.latest = Some(time);
            }
        }
        if self.latest < Some(until) {
            self.close(from, out);
        }
        out.fill(from, until, 1.0);
    }

    #[inline]
    fn close(&mut self, from: Time, out: &mut Trace<f64>) {
        if std::mem::take(&mut self.is_repeated)
            && let Some(time) = self.latest
        {
            self.first_time.get_or_insert(time);
            out.fill(from, time, 1.0);
            out.push(time + 1, f64::NAN);
        }
    }
}

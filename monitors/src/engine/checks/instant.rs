//! Judges a formula at the run's first or last instant.

use invigil_ingest::Time;
use serde::{Deserialize, Serialize};

use super::history::{History, Reading, Shown};
use crate::engine::wiring::{View, Wire};
use crate::model::Instant;
use crate::values::robustness::Robustness;

/// The monitor of an `initially`, a `finally` or a `goal`.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct InstantMonitor {
    pub at: Instant,
    pub formula: Wire,
    /// The formula's value, or `None` until that is final.
    pub robustness: Option<Robustness>,
    pub witness: Witness,
}

/// Finds the instant to show: for `always F` where F was at its worst, and for `eventually F` where
/// at its best.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Witness {
    /// The instant to show is the first from `from` to `last` at which this condition is highest.
    pub wire: Wire,
    pub from: Time,
    pub last: Time,
    pub shown: Shown,
    pub best: Option<(Robustness, Reading)>,
    pub reach: Time,
}

impl InstantMonitor {
    pub fn step(&mut self, view: &View, history: &History) {
        let needed = self.witness.needs_from().unwrap_or(view.chunk.from);
        self.witness.shown.receive(view, needed);
        let margins = &view.robustness_trace(self.formula).values;
        if self.at == Instant::Finally {
            self.robustness = margins
                .last()
                .map(|&robustness| self.formula.read(robustness))
                .or(self.robustness);
            let chunk = view.chunk;
            if let Some(robustness) = self.robustness
                && chunk.ending.is_some()
                && chunk.until > chunk.from
            {
                let reading = self.witness.shown.read(history, chunk.until - 1, chunk);
                self.witness.best = Some((robustness, reading));
            }
        } else {
            self.robustness = self.robustness.or(margins
                .first()
                .map(|&robustness| self.formula.read(robustness)));
            self.witness.step(view, history);
        }
    }
}

impl Witness {
    fn step(&mut self, view: &View, history: &History) {
        let mut best = self.best.as_ref().map(|(robustness, _)| *robustness);
        let mut new_best_at = None;
        for (end, &robustness) in view.robustness_trace(self.wire).iter() {
            // An unknown instant is worth showing only if no instant is known.
            let robustness = if robustness.is_unknown() {
                Robustness::PASSED_OVER
            } else {
                self.wire.read(robustness)
            };
            if end > self.from && self.reach <= self.last && Some(robustness) > best {
                best = Some(robustness);
                new_best_at = Some(self.reach.max(self.from));
            }
            self.reach = end;
        }
        if let (Some(robustness), Some(time)) = (best, new_best_at) {
            self.best = Some((robustness, self.shown.read(history, time, view.chunk)));
        }
    }

    /// Returns the earliest instant that the witness may still read from the history.
    pub fn needs_from(&self) -> Option<Time> {
        (self.reach <= self.last).then_some(self.reach)
    }
}

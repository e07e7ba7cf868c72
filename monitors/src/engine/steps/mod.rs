//! Judges an `on` check.
//!
//! The `trigger` starts an `instance`, and each step is a `stage` that passes instances on or ends
//! them. A stage keeps its waiting instances in a `pool`, a `pass` takes it over one frame, and
//! `stats` counts how the instances end. A `matcher` finds those that a record affects, with the
//! help of an `ordered_index`. `own` gives a record to one of them.
//! `slices` evaluates temporal formulas that read bound names, and `hash_join` is a fast path for
//! the commonest forms of check.

pub(crate) mod hash_join;
pub(crate) mod instance;
pub(crate) mod matcher;
pub(crate) mod ordered_index;
mod own;
mod pass;
pub(crate) mod pool;
pub(crate) mod slices;
pub(crate) mod stage;
pub(crate) mod stats;
pub(crate) mod trigger;

use self::hash_join::follow_records;
use self::stage::Stage;
use self::stats::{Case, InstanceStats};
use self::trigger::Trigger;
use serde::{Deserialize, Serialize};

use crate::engine::data::error::EvaluationError;
use crate::engine::wiring::View;
use crate::engine::wiring::record_buffer::{Frame, RecordBuffer};
use crate::model::formula::FOREVER;

/// The monitor of an `on` check.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct StepsMonitor {
    pub buffer: RecordBuffer,
    pub trigger: Trigger,
    pub stages: Vec<Stage>,
    pub stats: InstanceStats,
    /// A monitor for each of [`crate::model::Pattern::confirmations`].
    pub confirmations: Vec<StepsMonitor>,
}

impl StepsMonitor {
    /// Returns the first instance whose step may have been met only by a reading from before its
    /// action.
    pub fn first_unconfirmed(&self) -> Option<&Case> {
        let cases = self
            .confirmations
            .iter()
            .flat_map(|StepsMonitor { stats, stages, .. }| {
                let doubts = stats
                    .first_doubts
                    .iter()
                    .filter(|case| !stats.in_cooldown(case.instance.triggered));
                stats
                    .first_failures
                    .iter()
                    .chain(doubts)
                    .filter(|case| case.step + 1 == stages.len())
            });
        cases.min_by_key(|case| case.instance.triggered)
    }

    pub fn step(&mut self, view: &View) -> Result<(), EvaluationError> {
        for confirmation in &mut self.confirmations {
            confirmation.step(view)?;
        }
        let mut cap = FOREVER;
        for stage in &mut self.stages {
            cap = cap.min(stage.receive(view)?);
        }

        let in_trigger = EvaluationError::in_formula(self.trigger.formula);
        self.buffer.release(view, cap, |frame| {
            self.stats.begin(frame.until, view.chunk);
            let joined = follow_records(&self.trigger, &mut self.stages, frame, &mut self.stats);
            // A join has used up the records, but the trigger and the stages must still see time
            // pass.
            let records = if joined.is_some() { &[] } else { frame.records };
            let whole = frame;
            let frame = &Frame { records, ..*frame };
            let mut arrivals = self
                .trigger
                .fire(frame, &mut self.stats)
                .map_err(&in_trigger)?;
            let mut joined = joined.into_iter().flatten();
            for stage in &mut self.stages {
                arrivals = joined.next().unwrap_or(arrivals);
                arrivals = stage.run(frame, view.chunk, arrivals, &mut self.stats)?;
                stage.run_overdue(whole, view.chunk, &mut self.stats);
            }
            Ok(())
        })?;
        self.buffer
            .check_size(view.chunk.limits)
            .map_err(in_trigger)
    }
}

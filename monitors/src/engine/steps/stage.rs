//! One step of an `on` check, with its parts and its instances.

use invigil_ingest::Time;
use serde::{Deserialize, Serialize};

use super::instance::{Binder, Instance, SUBJECT};
use super::matcher::Matcher;
use super::pass;
use super::pool::{Pool, Waiting};
use super::slices::Slices;
use super::stats::InstanceStats;
use crate::engine::data::error::{Cause, EvaluationError};
use crate::engine::data::term::Term;
use crate::engine::input::chunk::{Chunk, Record};
use crate::engine::wiring::View;
use crate::engine::wiring::record_buffer::Frame;
use crate::limits::OVERDUE_LIMITS;
use crate::model::StepKind;
use crate::model::formula::{FOREVER, FormulaId};

/// One step, with the instances that wait in it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Stage {
    /// The index of the step in its check.
    pub step: usize,
    pub kind: StepKind,
    /// How long an instance may wait, which may be [`FOREVER`].
    pub limit: Time,
    pub is_last: bool,
    /// Whether a record can meet the subject for only one instance.
    pub is_own: bool,
    pub parts: Vec<Part>,
    /// The inputs whose changes can change a part.
    pub watched: Vec<usize>,
    /// The values that a match captures, each after its slot.
    pub binders: Vec<(usize, Binder)>,
    pub pool: Pool,
    /// The stage that follows the instances which miss the deadline, to learn how late they are.
    pub overdue: Option<Box<Stage>>,
    /// Whether this is such a stage. It decides nothing but a margin.
    pub is_overdue: bool,
    /// The instances that have missed the deadline in the present frame, and start anew there.
    pub missed: Vec<Instance>,
}

/// Something that a step waits for.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Part {
    /// Which part it is: [`SUBJECT`], [`VETO`] or [`RELEASE`].
    pub role: usize,
    pub formula: FormulaId,
    pub kind: PartKind,
}

/// How a part is evaluated.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) enum PartKind {
    Events(Vec<Matcher>),
    /// A condition that is the same for every instance.
    Shared(Term),
    /// A condition on present values and bound names.
    Bound(Term),
    /// A condition with a bound name inside a window, an edge or an event.
    Sliced(Box<Slices>),
}

impl Stage {
    /// Lets the stage follow the instances that miss its deadline. A sliced subject is too costly for that.
    pub fn follow_overdue(&mut self) {
        let subject = &self.parts[SUBJECT];
        if self.kind == StepKind::Expect
            && self.has_deadline()
            && !matches!(subject.kind, PartKind::Sliced(_))
        {
            let overdue = Stage {
                limit: self.limit.saturating_mul(OVERDUE_LIMITS),
                is_own: false,
                is_overdue: true,
                parts: vec![subject.clone()],
                ..self.clone()
            };
            self.overdue = Some(overdue.into());
        }
    }

    pub(super) fn has_deadline(&self) -> bool {
        self.limit != 0 && self.limit != FOREVER
    }

    /// Follows the instances that are overdue through a frame. An error there cannot change the
    /// verdict, so it only costs the margin.
    pub(super) fn run_overdue(&mut self, frame: &Frame, chunk: &Chunk, stats: &mut InstanceStats) {
        if let Some(overdue) = &mut self.overdue
            && overdue
                .run(frame, chunk, std::mem::take(&mut self.missed), stats)
                .is_err()
        {
            self.overdue = None;
            stats.has_unmeasured_failure = true;
        }
    }

    /// Lets the sliced parts take in the latest chunk, and returns the instant up to which they can
    /// be judged.
    pub(super) fn receive(&mut self, view: &View) -> Result<Time, EvaluationError> {
        let mut cap = FOREVER;
        for part in &mut self.parts {
            if let PartKind::Sliced(slices) = &mut part.kind {
                let reach = slices
                    .receive(view)
                    .map_err(EvaluationError::in_formula(part.formula))?;
                cap = cap.min(reach);
            }
        }
        Ok(cap)
    }

    /// Takes the instances that reach this step in the frame, and returns those that reach the
    /// next. Both are in order.
    pub(super) fn run(
        &mut self,
        frame: &Frame,
        chunk: &Chunk,
        arrivals: Vec<Instance>,
        stats: &mut InstanceStats,
    ) -> Result<Vec<Instance>, EvaluationError> {
        let mut matched = pass::run(self, frame, chunk, arrivals, stats)?;
        for part in &mut self.parts {
            if let PartKind::Sliced(slices) = &mut part.kind {
                slices
                    .forget_before(frame.until, chunk)
                    .map_err(EvaluationError::in_formula(part.formula))?;
            }
        }
        if self.pool.len() > chunk.limits.entries {
            return Err(EvaluationError {
                formula: self.parts[0].formula,
                time: frame.until,
                cause: Cause::TooManyInstances(chunk.limits.entries),
            });
        }
        matched.sort_by_key(|instance| (instance.time, instance.after, instance.number));
        Ok(matched)
    }

    #[inline]
    pub(super) fn deadline(&self, waiting: &Waiting) -> Time {
        waiting.instance.time.saturating_add(self.limit)
    }

    #[inline]
    pub(super) fn listens_to(&self, record: &Record) -> bool {
        self.parts.iter().any(|part| match &part.kind {
            PartKind::Events(matchers) => {
                matchers.iter().any(|matcher| matcher.name == record.name)
            }
            _ => false,
        })
    }

    pub(super) fn has_sliced_part(&self) -> bool {
        self.parts
            .iter()
            .any(|part| matches!(part.kind, PartKind::Sliced(_)))
    }
}

//! A rules file with its names resolved and its checks understood.

use indexmap::IndexSet;
use invigil_ingest::{Catalog, EventId, SignalId, Time};
use serde::{Deserialize, Serialize};

use crate::formula::{FOREVER, Formula, FormulaId, Formulas};
use crate::mistake::Span;

#[derive(Debug, Default)]
pub(crate) struct Model {
    pub formulas: Formulas,
    pub catalog: Catalog,
    /// The signals whose values are held over time.
    pub signals: IndexSet<SignalId>,
    /// For each event, the fields that are read from its records.
    pub fields: Vec<IndexSet<SignalId>>,
    pub checks: Vec<Check>,
}

#[derive(Debug)]
pub(crate) struct Check {
    pub name: String,
    pub description: Option<String>,
    pub span: Span,
    pub warmup: Time,
    pub cooldown: Time,
    pub form: Form,
    /// Fields that a record must not have, because a filter uses their name for something declared.
    pub shadowed: Vec<(SignalId, String)>,
    /// The fields that its filters and bound names read.
    pub fields: Vec<(EventId, SignalId)>,
}

#[derive(Debug)]
pub(crate) enum Form {
    When { scope: Option<Written>, assertion: FormulaId },
    Instant { at: Instant, formula: Written },
    On(Pattern),
}

/// A formula, and the place where this check wrote it.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Written {
    pub id: FormulaId,
    pub span: Span,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Instant {
    Initially,
    /// `initially eventually`, but a failure is dated at the end.
    Goal,
    Finally,
}

#[derive(Debug)]
pub(crate) struct Pattern {
    pub trigger: Written,
    pub steps: Vec<Step>,
    pub captures: Vec<Capture>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum StepKind {
    Assert,
    Expect,
    Forbid,
}

#[derive(Debug)]
pub(crate) struct Step {
    pub kind: StepKind,
    pub span: Span,
    pub limit: Time,
    pub subject: Written,
    /// `without`
    pub veto: Option<Written>,
    /// `unless` or `before`
    pub release: Option<Written>,
}

#[derive(Debug)]
pub(crate) struct Capture {
    /// As written, such as `c.id`.
    pub name: String,
    /// 0 for the trigger, and one more than its index for a step.
    pub bound_by: usize,
    pub source: CaptureSource,
}

#[derive(Debug)]
pub(crate) enum CaptureSource {
    /// For each event that may have matched, the field's place among that event's fields.
    Field(Vec<(EventId, usize)>),
    Value(FormulaId),
}

impl Step {
    pub fn parts(&self) -> [Option<Written>; 3] {
        [Some(self.subject), self.veto, self.release]
    }
}

impl Form {
    /// Its written `when`, or its trigger.
    pub fn activation(&self) -> Option<Written> {
        match self {
            Form::When { scope, .. } => *scope,
            Form::Instant { .. } => None,
            Form::On(pattern) => Some(pattern.trigger),
        }
    }

    /// Every formula that the check evaluates.
    pub fn roots(&self) -> Vec<FormulaId> {
        match self {
            Form::When { scope, assertion } => scope.iter().map(|scope| scope.id).chain([*assertion]).collect(),
            Form::Instant { formula, .. } => vec![formula.id],
            Form::On(pattern) => {
                let parts = pattern.steps.iter().flat_map(Step::parts).flatten().chain([pattern.trigger]).map(|part| part.id);
                let values = pattern.captures.iter().filter_map(|capture| match capture.source {
                    CaptureSource::Value(id) => Some(id),
                    CaptureSource::Field(_) => None,
                });
                parts.chain(values).collect()
            }
        }
    }
}

impl Model {
    /// The places in `signals` of those that these formulas read.
    pub fn signals_in(&self, roots: impl IntoIterator<Item = FormulaId>) -> Vec<usize> {
        let parts = self.formulas.parts(roots).into_iter();
        parts.filter_map(|(id, _)| if let &Formula::Signal(slot) = self.formulas.get(id) { Some(slot) } else { None }).collect()
    }

    pub fn events_in(&self, roots: impl IntoIterator<Item = FormulaId>) -> IndexSet<EventId> {
        let parts = self.formulas.parts(roots).into_iter();
        parts.filter_map(|(id, _)| if let &Formula::Event(name, _) = self.formulas.get(id) { Some(name) } else { None }).collect()
    }

    pub fn is_timed(&self, check: &Check) -> bool {
        let mut parts = self.formulas.parts(check.form.roots()).into_iter().map(|(id, _)| self.formulas.get(id));
        let has_deadline = |step: &Step| step.kind != StepKind::Assert && step.limit != FOREVER;
        matches!(&check.form, Form::On(pattern) if pattern.steps.iter().any(has_deadline))
            || parts.any(|part| matches!(part, Formula::Window(window) if (window.from, window.to) != (0, FOREVER)))
    }

    pub fn signal_name(&self, slot: usize) -> &str {
        self.catalog.signal_name(self.signals[slot])
    }
}

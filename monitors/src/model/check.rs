//! A check in resolved form: its clauses, its scope, its key and its measures.

use indexmap::{IndexMap, IndexSet};
use invigil_ingest::{EventId, SignalId, Span, Time};
use serde::{Deserialize, Serialize};

use crate::model::formula::FormulaId;
use crate::model::need::Need;
use crate::outcome::Labels;
use crate::values::unit::Unit;

/// One check. A check with a `for` gives one of these for each iteration.
#[derive(Debug)]
pub(crate) struct Check {
    pub name: String,
    pub description: Option<String>,
    /// The span of the check's name.
    pub span: Span,
    /// The span between the check's braces.
    pub body: Span,
    /// What is forgiven at the ends of the run.
    pub grace: GracePeriods,
    pub form: Form,
    pub scope: Option<Scope>,
    /// The parts of its `per` key.
    pub keys: Vec<Key>,
    /// Its `valid` conditions, each with the span of its line.
    pub validity: Vec<(Form, Span)>,
    pub measures: Vec<Measure>,
    pub labels: Labels,
    pub is_required: bool,
    pub is_invariant: bool,
    /// The fields of records that it reads.
    pub uses: FieldUses,
    /// What its clauses call the values that they read.
    pub names: ValueNames,
    /// What its `only_with` lines name.
    pub needs: Vec<Need>,
}

/// The values that some clauses name, which a finding shows.
#[derive(Clone, Debug, Default)]
pub(crate) struct ValueNames {
    /// The names that were declared with `let` or `signal`.
    pub declared: IndexMap<String, NamedValue>,
    /// The signals that are named as the run has them.
    pub signals: IndexSet<SignalId>,
}

/// What a declared name stands for.
#[derive(Clone, Copy, Debug)]
pub(crate) struct NamedValue {
    pub id: FormulaId,
    /// Whether the value counts nanoseconds.
    pub is_duration: bool,
}

/// How long at the start and at the end an unknown result is forgiven.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct GracePeriods {
    pub warmup: Time,
    pub cooldown: Time,
}

/// The fields of event records that a check or a measure refers to.
#[derive(Clone, Debug, Default)]
pub(crate) struct FieldUses {
    /// Fields that a record must not have, because a filter uses their name for something declared.
    pub shadowed: IndexMap<SignalId, String>,
    /// The fields that filters, aggregates and bound names read.
    pub read: IndexSet<(EventId, SignalId)>,
}

/// A check's scope, which cuts the run into intervals that are each judged as a run of their own.
#[derive(Debug)]
pub(crate) struct Scope {
    pub span: Span,
    pub bounds: Bounds,
    pub abort: Option<FormulaId>,
    pub trim: Trim,
    /// What is forgiven at the ends of each interval.
    pub grace: GracePeriods,
}

/// How much is cut off the start and the end of each interval of a scope.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Trim {
    pub start: Time,
    pub end: Time,
}

/// What opens and closes the intervals of a scope.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Bounds {
    During(FormulaId),
    /// With no `opens` there is one interval, from the run's start.
    Between {
        opens: Option<FormulaId>,
        closes: Option<FormulaId>,
        must_close: bool,
    },
}

/// One part of a `per` key.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Key {
    pub name: String,
    /// The field of that name in each kind of record that the check may be reading.
    pub columns: Vec<SignalId>,
}

/// A value that is reported at the end of the run, and is not judged.
#[derive(Clone, Debug)]
pub(crate) struct Measure {
    pub name: String,
    pub unit: Option<Unit>,
    pub value: FormulaId,
}

/// The three shapes that a check's clauses can take.
#[derive(Debug)]
pub(crate) enum Form {
    /// The assertion must hold at every instant at which the `when` condition, if any, is true.
    When {
        /// The condition after `when`.
        guard: Option<Written>,
        assertion: FormulaId,
    },
    /// The formula must hold at the first or the last instant.
    Instant { at: Instant, formula: Written },
    /// Each occurrence of a trigger starts an instance, which must complete the steps.
    On(Pattern),
}

/// A formula, and the place where this check wrote it.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Written {
    pub id: FormulaId,
    pub span: Span,
}

/// The clause of a check that is judged at a single instant.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Instant {
    Initially,
    /// A `goal` is `initially eventually`, except that a failure is dated at the end.
    Goal,
    Finally,
}

/// The trigger and the steps of an `on` check.
#[derive(Clone, Debug)]
pub(crate) struct Pattern {
    pub trigger: Written,
    pub steps: Vec<Step>,
    pub captures: Vec<Capture>,
    /// If the trigger is an action, there is one of these for each step that expects a condition.
    /// It is this sequence up to that step, which only a reading from after the action can then
    /// meet.
    pub confirmations: Vec<Pattern>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum StepKind {
    Assert,
    Expect,
    Forbid,
}

/// One `assert`, `expect` or `forbid` of an `on` check.
#[derive(Clone, Debug)]
pub(crate) struct Step {
    pub kind: StepKind,
    pub span: Span,
    /// The duration after `within` or `for`. It is `FOREVER` if none is written, and 0 for
    /// `assert`.
    pub limit: Time,
    pub subject: Written,
    /// Whether a record can meet the subject for only one instance.
    pub is_own: bool,
    /// The condition after `without`.
    pub veto: Option<Written>,
    /// The condition after `unless` or `before`.
    pub release: Option<Written>,
}

/// A value that an instance remembers from a match that was named with `as`.
#[derive(Clone, Debug)]
pub(crate) struct Capture {
    /// The name as it is written, such as `c.id`.
    pub name: String,
    /// Whether the value counts nanoseconds.
    pub is_duration: bool,
    /// The clause that binds it: 0 for the trigger, and `n + 1` for step `n`.
    pub bound_by: usize,
    pub source: CaptureSource,
}

/// Where a captured value comes from.
#[derive(Clone, Debug)]
pub(crate) enum CaptureSource {
    /// A field of the matched record. Each event that may match comes with the field's index among
    /// its fields.
    Field(Vec<(EventId, usize)>),
    /// A formula's value at the instant of the match.
    Value(FormulaId),
}

impl Step {
    /// Returns the subject, the `without` and the `unless` or `before`, in that order.
    pub fn parts(&self) -> [Option<Written>; 3] {
        [Some(self.subject), self.veto, self.release]
    }
}

impl Form {
    /// Returns the `when` condition or the trigger, if there is one.
    pub fn activation(&self) -> Option<Written> {
        match self {
            Form::When { guard, .. } => *guard,
            Form::Instant { .. } => None,
            Form::On(pattern) => Some(pattern.trigger),
        }
    }

    /// Returns every formula that the clauses evaluate.
    pub fn roots(&self) -> Vec<FormulaId> {
        match self {
            Form::When { guard, assertion } => guard
                .iter()
                .map(|guard| guard.id)
                .chain([*assertion])
                .collect(),
            Form::Instant { formula, .. } => vec![formula.id],
            Form::On(pattern) => {
                let parts = pattern
                    .steps
                    .iter()
                    .flat_map(Step::parts)
                    .flatten()
                    .chain([pattern.trigger])
                    .map(|part| part.id);
                let values = pattern
                    .captures
                    .iter()
                    .filter_map(|capture| match capture.source {
                        CaptureSource::Value(id) => Some(id),
                        CaptureSource::Field(_) => None,
                    });
                parts.chain(values).collect()
            }
        }
    }
}

impl Scope {
    /// Returns the formulas that open, close and abort an interval.
    pub fn roots(&self) -> Vec<FormulaId> {
        match self.bounds {
            Bounds::During(condition) => [Some(condition), None, self.abort],
            Bounds::Between { opens, closes, .. } => [opens, closes, self.abort],
        }
        .into_iter()
        .flatten()
        .collect()
    }
}

impl Check {
    /// Returns a check that has no settings.
    pub fn plain(name: String, span: Span, form: Form) -> Check {
        Check {
            name,
            description: None,
            span,
            body: span,
            grace: GracePeriods::default(),
            form,
            scope: None,
            keys: Vec::new(),
            validity: Vec::new(),
            measures: Vec::new(),
            labels: Labels::default(),
            is_required: false,
            is_invariant: false,
            uses: FieldUses::default(),
            names: ValueNames::default(),
            needs: Vec::new(),
        }
    }

    /// Returns the formulas that are evaluated in each interval, or in the run if there is no
    /// scope.
    pub fn inner_roots(&self) -> Vec<FormulaId> {
        self.form
            .roots()
            .into_iter()
            .chain(self.measures.iter().map(|measure| measure.value))
            .collect()
    }

    /// Returns the formulas of the scope, or else the `when` condition or the trigger.
    pub fn activating_roots(&self) -> Vec<FormulaId> {
        match (&self.scope, self.form.activation()) {
            (Some(scope), _) => scope.roots(),
            (None, Some(activation)) => vec![activation.id],
            (None, None) => Vec::new(),
        }
    }

    /// Returns every formula of the check, including those of its scope and its `valid` lines.
    pub fn roots(&self) -> Vec<FormulaId> {
        let validity = self.validity.iter().flat_map(|(form, _)| form.roots());
        self.inner_roots()
            .into_iter()
            .chain(self.scope.iter().flat_map(Scope::roots))
            .chain(validity)
            .collect()
    }
}

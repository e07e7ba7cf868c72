//! The intermediate representation: the rules with their names resolved and their functions, loops
//! and templates expanded.
//!
//! The resolver builds a [`Model`], and the linter, the compiler and the explanations read it.
//!
//! - [`formula`] has the expressions, interned in one arena.
//! - [`check`] has the checks, which refer to formulas by id.
//! - [`scenario`] has the steps of a closed-loop test.
//! - [`marker`] has the columns that tell where a signal is absent, and [`need`] what `only_with` names.
//! - [`queries`] and [`text_comparisons`] answer questions about a check.

mod check;
pub(crate) mod formula;
mod marker;
pub(crate) mod need;
mod queries;
pub(crate) mod scenario;
mod text_comparisons;

pub(crate) use check::{
    Bounds, Capture, CaptureSource, Check, FieldUses, Form, GracePeriods, Instant, Key, Measure,
    NamedValue, Pattern, Scope, Step, StepKind, Trim, ValueNames, Written,
};
use foldhash::{HashMap, HashSet};
use indexmap::{IndexMap, IndexSet};
use invigil_ingest::{Catalog, EventId, SignalId, Span, Time};
pub(crate) use marker::Marker;
pub(crate) use need::Need;
pub(crate) use text_comparisons::TextComparison;

use crate::model::formula::{FormulaId, Formulas};
use crate::model::scenario::Scenario;
use crate::syntax::ast::Spelling;
use crate::values::unit::Unit;

/// Everything that a set of rules says, in resolved form.
#[derive(Debug, Default)]
pub(crate) struct Model {
    pub formulas: Formulas,
    /// The signals and events that the rules read.
    pub catalog: Catalog,
    /// For each event, the fields that are read from its records.
    pub fields: Vec<IndexSet<SignalId>>,
    pub max_ages: HashMap<SignalId, Time>,
    pub event_max_ages: HashMap<EventId, Time>,
    /// The signals for which only the last sample at an instant counts.
    pub keep_last: HashSet<SignalId>,
    /// For each signal that is read, the columns which say that a record lacks it.
    pub markers: HashMap<SignalId, Vec<Marker>>,
    /// The lists whose elements each make a record of their own, for a check with `per … for`.
    pub per_element: HashSet<SignalId>,

    /// Whether the rules use `is_nan`.
    pub tests_for_nan: bool,
    /// The values that are taken to be in degrees, because they have no declared unit.
    pub assumed_degrees: HashSet<FormulaId>,
    /// The comparisons of durations that are left in nanoseconds, because they move with the clock.
    pub moving_comparisons: HashSet<FormulaId>,
    pub assumes_complete_log: bool,
    /// The names and texts that are declared to be spelt as meant.
    pub spellings: HashSet<Spelling>,
    /// For each `matches`, `contains` or similar test, its pattern as the user wrote it.
    pub text_patterns: HashMap<FormulaId, String>,
    /// The signals that have a unit only because they are compared with something that has. The log
    /// must state theirs.
    pub inferred_units: HashSet<String>,
    /// The bodies of the functions that the rules declare.
    pub functions: Vec<Span>,
    /// Each signal's unit, by the signal's name.
    pub units: HashMap<String, Unit>,
    pub checks: Vec<Check>,
    /// The measures that stand outside any check.
    pub measures: Vec<(Measure, FieldUses)>,
    /// The names that are declared with `const`.
    pub constants: Vec<String>,
    pub scenario: Option<Scenario>,
    /// The scenario's triggers. Each is an `on` check, perhaps without steps, that fires whenever
    /// an instance passes.
    pub triggers: Vec<Check>,

    // The remaining fields are for the linter.
    /// Each written condition, with all the formulas that it expanded to in functions and loops.
    pub conditions: IndexMap<Span, IndexSet<FormulaId>>,
    /// Each `let` and `measure`.
    pub definitions: Vec<Definition>,
    /// The operands of `and` or `or` that repeat an earlier operand.
    pub repeats: IndexSet<Span>,
    /// Where each signal and field is first named.
    pub mentions: HashMap<SignalId, Span>,
    /// The names that nothing reads, each with a noun for it such as "parameter".
    pub unused: Vec<(Span, &'static str)>,
    /// The numbers and texts that are written as an operand of `and` or `or`.
    pub lone_values: IndexSet<Span>,
}

/// Where a name is given to a piece of text.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Definition {
    pub name: Span,
    pub body: Span,
}

//! Expressions with their names resolved.
//!
//! Formulas are interned in the arena of [`arena`], so equal subexpressions are one formula and are
//! evaluated once. [`attributes`] has what is known of each from its shape, and [`polarity`] works
//! out which way a part moves the whole. [`reduction`] describes what is made of an array's elements.

mod arena;
mod attributes;
mod polarity;
mod reduction;

use std::hash::{Hash, Hasher};

pub(crate) use arena::Formulas;
pub(crate) use attributes::{Attributes, Motion};
use invigil_ingest::{EventId, SignalId, Time, Value};
pub(crate) use reduction::{Cursor, ListClause, ListPart, Reducer, Reduction};
use serde::{Deserialize, Serialize};
use smallvec::{SmallVec, smallvec};

pub(crate) use crate::syntax::ast::Direction;
use crate::values::arithmetic::{Binary, Comparison, Unary};
use crate::values::mapping::Mapping;

/// The upper bound of a window that has none. Sums of durations saturate at it.
pub(crate) const FOREVER: Time = Time::MAX;

/// The index of a formula in the arena. A formula's operands have lower ids than it has.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub(crate) struct FormulaId(u32);

/// One operator, whose operands are other formulas.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Formula {
    // These are values.
    Literal(Literal),
    Signal(SignalId),
    /// A field of the record that a filter is judging, by its index among the fields that are read
    /// from that event.
    Field(usize),
    /// A bound value, by its index among those that the check captures.
    Capture(usize),
    /// The nanoseconds since the start of the run or interval.
    Clock,
    /// The length of the run or interval. It is known only at the last instant.
    FinalClock,
    /// The time, on the log's own clock, at which the run or interval starts.
    Origin,
    /// The clock at a signal's latest sample.
    SampledAt(SignalId),
    Unary(Unary, FormulaId),
    Binary(Binary, FormulaId, FormulaId),
    Map(Mapping, FormulaId),
    /// The element of a list that a loop's cursor is at.
    Element(Cursor, FormulaId),
    /// What the items of a list come to. With `all` or `any`, this is a condition.
    Reduce(Box<Reduction>),
    /// A value as it was a fixed time ago.
    Delayed(FormulaId, Time),
    /// A value as it was a varying time ago. The operands are the value, the delay in nanoseconds,
    /// and the greatest delay.
    Recalled(FormulaId, FormulaId, Time),
    Aggregate(Box<Aggregate>),
    /// An aggregate of what is known, and the condition that nothing is missing from it.
    Total(FormulaId, FormulaId),
    /// A value that is unknown during an outage. Elsewhere it is 1 if a rhythm is known, and 0 if
    /// not.
    Presence(Stream),
    /// A value that is unknown where the signal has several samples at one instant, and 1
    /// elsewhere.
    Unrepeated(SignalId),
    /// A stateless value, and which of its samples at one instant is meant.
    Picked(TieSelection, FormulaId),
    // These are conditions.
    /// Whether a field or a bound value is present.
    Has(FormulaId),
    /// A value used as a condition.
    Truth(FormulaId),
    Compare(Comparison, FormulaId, FormulaId),
    Not(FormulaId),
    And(FormulaId, FormulaId),
    Or(FormulaId, FormulaId),
    /// Whether the condition turns true at this instant.
    Rise(FormulaId),
    /// The same as `Rise`, except that the condition counts as false before the run, and while it
    /// is unknown and starting up.
    Onset(FormulaId),
    /// Whether the signal has a sample at this instant.
    Sampled(SignalId),
    Window(Window),
    /// Whether a record of the event comes at this instant, and passes any filter.
    Event(EventId, Option<FormulaId>),
}

/// A signal or an event: something that can fall silent.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) enum Stream {
    Signal(SignalId),
    Event(EventId),
}

/// Which sample is meant where a signal has several at one instant.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum TieSelection {
    /// The value is unknown if there are several.
    Only,
    Greatest,
    Least,
}

/// The bounded `until` or `since`: `goal` holds at some instant of the window, and `hold`, if there
/// is one, between then and now. `always` and `historically` are negations of this.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Window {
    pub direction: Direction,
    pub from: Time,
    pub to: Time,
    pub hold: Option<FormulaId>,
    pub goal: FormulaId,
}

/// An aggregate over the last `width` of time, including the present instant.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Aggregate {
    pub summary: Summary,
    pub observed: Observed,
    pub width: Time,
}

/// The observations that an aggregate takes in.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Observed {
    /// The value at every instant.
    Throughout(FormulaId),
    /// The value at each instant at which the condition is true, and those are single instants.
    Instants {
        moments: FormulaId,
        value: FormulaId,
    },
    /// Event patterns, each with the value to take from its records. The first that a record
    /// matches counts.
    Records(Vec<(FormulaId, FormulaId)>),
}

/// How an aggregate combines its observations.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Summary {
    // These turn unknown at an observation that is unknown, or that may not have happened.
    First,
    /// The latest observation, with the value to start from, if any.
    Last(Option<Literal>),
    /// How many of the latest observations in a row are not 0.
    Streak,
    /// A low-pass filter, with its time constant.
    LowPass(Time),
    // These skip such observations.
    Sum,
    Mean,
    Deviation,
    /// A percentile, with its rank in millionths.
    Percentile(u32),
    Highest,
    Lowest,
    /// With `Slope`, this gives the straight line that an integral is now on, as a function of the
    /// clock.
    Intercept,
    Slope,
}

/// A constant that can be interned: unlike a [`Value`], an unknown one equals itself.
#[derive(Clone, Debug)]
pub(crate) struct Literal(pub Value);

impl PartialEq for Literal {
    fn eq(&self, other: &Literal) -> bool {
        self.0 == other.0 || (self.0.is_unknown() && other.0.is_unknown())
    }
}

impl Eq for Literal {}

impl Hash for Literal {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        crate::values::key::write_key(&self.0, |bytes| hasher.write(bytes));
    }
}

impl Summary {
    /// Returns true if the aggregate has no value until it has observed something.
    pub fn needs_an_observation(&self) -> bool {
        !matches!(
            self,
            Summary::Last(Some(_))
                | Summary::Streak
                | Summary::Sum
                | Summary::Intercept
                | Summary::Slope
        )
    }
}

impl Formula {
    pub fn number(number: f64) -> Formula {
        Formula::Literal(Literal(Value::Number(number)))
    }

    /// Returns the signal, if the formula is a signal's value.
    pub fn signal(&self) -> Option<SignalId> {
        match *self {
            Formula::Signal(signal) => Some(signal),
            _ => None,
        }
    }

    /// Returns the event, if the formula is a test for one.
    pub fn event(&self) -> Option<EventId> {
        match *self {
            Formula::Event(event, _) => Some(event),
            _ => None,
        }
    }

    pub fn operands(&self) -> SmallVec<[FormulaId; 2]> {
        use Formula::*;
        match *self {
            Literal(_) | Signal(_) | Field(_) | Capture(_) | Clock | FinalClock | SampledAt(_)
            | Sampled(_) => smallvec![],
            Presence(_) | Unrepeated(_) | Origin => smallvec![],
            Reduce(ref reduction) => reduction.operands().copied().collect(),
            Has(only) | Truth(only) | Unary(_, only) | Not(only) | Rise(only) | Onset(only) => {
                smallvec![only]
            }
            Map(_, only) | Delayed(only, _) | Picked(_, only) | Element(_, only) => smallvec![only],
            Binary(_, a, b)
            | Compare(_, a, b)
            | And(a, b)
            | Or(a, b)
            | Total(a, b)
            | Recalled(a, b, _) => smallvec![a, b],
            Window(window) => window.hold.into_iter().chain([window.goal]).collect(),
            Event(_, filter) => filter.into_iter().collect(),
            Aggregate(ref aggregate) => match aggregate.observed {
                Observed::Throughout(value) => smallvec![value],
                Observed::Instants { moments, value } => smallvec![moments, value],
                Observed::Records(ref alternatives) => alternatives
                    .iter()
                    .flat_map(|&(event, value)| [event, value])
                    .collect(),
            },
        }
    }

    /// Returns the same operator with its operands replaced, or `None` unless it reads them only at
    /// the present instant.
    pub fn pointwise(&self, mut replace: impl FnMut(FormulaId) -> FormulaId) -> Option<Formula> {
        use Formula::*;
        Some(match *self {
            Unary(function, only) => Unary(function, replace(only)),
            Binary(function, a, b) => Binary(function, replace(a), replace(b)),
            Map(ref mapping, only) => Map(mapping.clone(), replace(only)),
            Total(a, b) => Total(replace(a), replace(b)),
            Element(cursor, list) => Element(cursor, replace(list)),
            Reduce(ref reduction) => Reduce(reduction.map(|&operand| replace(operand)).into()),
            Truth(only) => Truth(replace(only)),
            Compare(comparison, a, b) => Compare(comparison, replace(a), replace(b)),
            Not(only) => Not(replace(only)),
            And(a, b) => And(replace(a), replace(b)),
            Or(a, b) => Or(replace(a), replace(b)),
            _ => return None,
        })
    }

    /// Returns true if the formula is an operator that reads its operands only at the present
    /// instant.
    pub fn is_pointwise(&self) -> bool {
        self.pointwise(|operand| operand).is_some()
    }

    /// Returns true if the formula yields a truth, and not a value that may be used as a condition.
    pub fn is_condition(&self) -> bool {
        use Formula::*;
        matches!(
            self,
            Has(_)
                | Truth(_)
                | Compare(..)
                | Not(_)
                | And(..)
                | Or(..)
                | Rise(_)
                | Onset(_)
                | Sampled(_)
                | Window(_)
                | Event(..)
        ) || matches!(self, Reduce(reduction) if reduction.is_condition())
    }

    /// Returns how long after its operands the formula is ready.
    fn start_up_delay(&self) -> Time {
        match *self {
            Formula::Rise(_) => 1,
            Formula::Delayed(_, by) | Formula::Recalled(.., by) => by,
            Formula::Window(Window {
                direction: Direction::Past,
                to,
                ..
            }) if to != FOREVER => to,
            _ => 0,
        }
    }
}

//! The part of a formula that depends on one record, one instance or the clock, and so is evaluated
//! for each.

use std::borrow::Cow;

use invigil_ingest::{Time, Value};
use serde::{Deserialize, Serialize};

use super::backlog::Backlog;
use super::error::{UnlocatedError, clash_at};
use super::list_term::ListTerm;
use super::series::Series;
use crate::model::formula::Cursor;
use crate::values::arithmetic::{Binary, Comparison, TypeClash, Unary, truth_of};
use crate::values::mapping::Mapping;
use crate::values::robustness::Robustness;

/// An expression that is evaluated at one instant.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) enum Term {
    Literal(Value),
    /// The present value of one of the context's inputs.
    Input(usize),
    Clock,
    /// A field of the record, by its slot.
    Field(usize),
    /// A bound value of the instance, by its slot.
    Capture(usize),
    /// The element of a list that a loop's cursor is at.
    Element(Cursor, Box<Term>),
    Reduce(Box<ListTerm>),
    Has(Box<Term>),
    /// A condition that has no margin.
    Ungraded(Box<Term>),
    Unary(Unary, Box<Term>),
    Binary(Binary, Box<[Term; 2]>),
    Map(Mapping, Box<Term>),
    Compare(Comparison, Box<[Term; 2]>),
    Not(Box<Term>),
    And(Box<[Term; 2]>),
    Or(Box<[Term; 2]>),
}

/// All that a term can read.
#[derive(Clone, Copy)]
pub(crate) struct Context<'a> {
    pub inputs: &'a [Backlog<Series>],
    pub time: Time,
    pub fields: &'a [Option<Value>],
    pub captures: &'a [Option<Value>],
    /// The index that each loop around the term is at, by its cursor.
    pub cursors: &'a [usize],
}

impl Context<'_> {
    /// A context in which there is nothing to read.
    pub const EMPTY: Context<'static> = Context {
        inputs: &[],
        time: 0,
        fields: &[],
        captures: &[],
        cursors: &[],
    };
}

static UNKNOWN: Value = Value::UNKNOWN;

impl Term {
    #[inline]
    pub fn value<'a>(&'a self, context: &Context<'a>) -> Result<Cow<'a, Value>, Box<TypeClash>> {
        self.stored_value(context).map_or_else(
            || self.computed_value(context),
            |value| Ok(Cow::Borrowed(value)),
        )
    }

    /// Returns the value, or `None` if it has to be computed. This is the fast path, because a bare
    /// reference stays in a register while a `Cow` goes through memory.
    #[inline(always)]
    pub fn stored_value<'a>(&'a self, context: &Context<'a>) -> Option<&'a Value> {
        match self {
            Term::Literal(value) => Some(value),
            Term::Field(slot) => Some(context.fields[*slot].as_ref().unwrap_or(&UNKNOWN)),
            Term::Capture(slot) => Some(context.captures[*slot].as_ref().unwrap_or(&UNKNOWN)),
            _ => None,
        }
    }

    fn computed_value<'a>(
        &'a self,
        context: &Context<'a>,
    ) -> Result<Cow<'a, Value>, Box<TypeClash>> {
        Ok(Cow::Owned(match self {
            Term::Input(input) => return Ok(context.inputs[*input].held.at(context.time)),
            Term::Clock => Value::from_integer(context.time.into()),
            Term::Map(mapping, operand) => mapping.of(&*operand.value(context)?)?,
            Term::Unary(function, operand) => function.of(&*operand.value(context)?)?,
            Term::Binary(function, pair) => {
                function.of(&*pair[0].value(context)?, &*pair[1].value(context)?)?
            }
            Term::Element(cursor, list) => match (
                &*list.value(context)?,
                context.cursors[usize::from(*cursor)],
            ) {
                (Value::List(elements), index) if index < elements.count() => elements.get(index),
                _ => Value::UNKNOWN,
            },
            Term::Reduce(list) if !list.reduction.is_condition() => list.value(context)?,
            _ => Value::Number(self.truth(context)?.to_number()),
        }))
    }

    /// Returns the number of places in which the term reads a bound name.
    pub fn captures_read(&self) -> usize {
        match self {
            Term::Capture(_) => 1,
            Term::Reduce(list) => list.invariants.iter().map(Term::captures_read).sum(),
            Term::Literal(_) | Term::Input(_) | Term::Clock | Term::Field(_) => 0,
            Term::Has(operand)
            | Term::Ungraded(operand)
            | Term::Unary(_, operand)
            | Term::Map(_, operand)
            | Term::Element(_, operand)
            | Term::Not(operand) => operand.captures_read(),
            Term::Binary(_, pair) | Term::Compare(_, pair) | Term::And(pair) | Term::Or(pair) => {
                pair.iter().map(Term::captures_read).sum()
            }
        }
    }

    /// Returns true if some part of this condition is a type clash, even a part that `and` or `or`
    /// would not reach.
    pub fn may_clash(&self, context: &Context) -> bool {
        match self {
            Term::And(pair) | Term::Or(pair) => pair.iter().any(|side| side.may_clash(context)),
            Term::Not(operand) => operand.may_clash(context),
            _ => self.truth(context).is_err(),
        }
    }

    /// Evaluates the term as a condition, without a margin.
    pub fn truth(&self, context: &Context) -> Result<Robustness, Box<TypeClash>> {
        self.robustness::<false>(context)
    }

    /// Evaluates the term as a condition, with its margin.
    pub fn graded_truth(&self, context: &Context) -> Result<Robustness, Box<TypeClash>> {
        self.robustness::<true>(context)
    }

    /// Evaluates a condition. `and` and `or` stop once they are decided, so that one test can guard
    /// a field whose type varies.
    fn robustness<const GRADED: bool>(
        &self,
        context: &Context,
    ) -> Result<Robustness, Box<TypeClash>> {
        Ok(match self {
            Term::Compare(comparison, pair) => {
                match (pair[0].stored_value(context), pair[1].stored_value(context)) {
                    (Some(left), Some(right)) => comparison.of(left, right, GRADED)?,
                    _ => comparison.of(
                        &*pair[0].value(context)?,
                        &*pair[1].value(context)?,
                        GRADED,
                    )?,
                }
            }
            Term::Ungraded(operand) => operand.truth(context)?,
            Term::Reduce(list) if list.reduction.is_condition() => list.truth(context, GRADED)?,
            Term::Not(operand) => !operand.robustness::<GRADED>(context)?,
            Term::And(pair) => match pair[0].robustness::<GRADED>(context)? {
                Robustness::FALSE => Robustness::FALSE,
                left => left.min(pair[1].robustness::<GRADED>(context)?),
            },
            Term::Or(pair) => match pair[0].robustness::<GRADED>(context)? {
                Robustness::TRUE => Robustness::TRUE,
                left => left.max(pair[1].robustness::<GRADED>(context)?),
            },
            Term::Has(operand) => Robustness::of(match **operand {
                Term::Field(slot) => context.fields[slot].is_some(),
                Term::Capture(slot) => context.captures[slot].is_some(),
                _ => true,
            }),
            _ => truth_of(&*self.value(context)?)?,
        })
    }
}

/// Evaluates an event's filter. An event without one always matches.
#[inline]
pub(crate) fn robustness_of(
    filter: Option<&Term>,
    context: &Context,
) -> Result<Robustness, UnlocatedError> {
    filter
        .map_or(Ok(Robustness::TRUE), |filter| filter.truth(context))
        .map_err(clash_at(context.time))
}

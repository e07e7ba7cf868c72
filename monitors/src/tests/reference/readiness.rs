//! The reference for when a formula is ready, and when it is starting up.

use super::Reading;
use super::aggregates::NEVER;
use crate::tests::arrays::Comprehension;
use crate::tests::ast::{Condition, Leaves, Number};

impl Reading<'_> {
    /// Returns the first instant at which the condition is ready.
    pub fn ready(&self, condition: &Condition) -> i64 {
        match condition {
            Condition::Constant(_)
            | Condition::Has(_)
            | Condition::Sampled(_)
            | Condition::Event(_, None) => 0,
            Condition::NotZero(number) | Condition::IsNan(number) => self.number_ready(number),
            Condition::Quantified(_, list) => self.list_ready(list).max(self.ready(&list.item)),
            Condition::Compare(_, left, right) => {
                self.number_ready(left).max(self.number_ready(right))
            }
            Condition::Not(operand)
            | Condition::Onset(operand)
            | Condition::Graded(operand)
            | Condition::Event(_, Some(operand)) => self.ready(operand),
            Condition::Connective(_, left, right) => self.ready(left).max(self.ready(right)),
            Condition::Edge(_, operand) => self.ready(operand) + 1,
            Condition::Window(window) => {
                let operands = window
                    .left
                    .iter()
                    .chain([&window.operand])
                    .map(|operand| self.ready(operand))
                    .max()
                    .unwrap();
                let look_back = if window.is_past() {
                    window.to.unwrap_or(0)
                } else {
                    0
                };
                operands + look_back
            }
        }
    }

    /// Returns when a list's array and its filter are ready.
    fn list_ready<T>(&self, list: &Comprehension<T>) -> i64 {
        let filter = list.filter.as_ref().map_or(0, |filter| self.ready(filter));
        self.number_ready(&list.array).max(filter)
    }

    pub fn number_ready(&self, number: &Number) -> i64 {
        match number {
            Number::Signal(name) | Number::DeclaredSignal(name) | Number::Age(name) => {
                self.first_sample(name).unwrap_or(NEVER)
            }
            Number::Delayed(operand, by) => self.number_ready(operand) + by,
            Number::Recalled(operand, by, most) => {
                self.number_ready(operand)
                    .max(self.number_ready(&Number::Signal(by)))
                    + most
            }
            Number::Aggregate(aggregate) => self.aggregate_ready(aggregate),
            Number::Operation(_, left, right) => {
                self.number_ready(left).max(self.number_ready(right))
            }
            Number::Abs(operand) | Number::Whole(operand) | Number::Nanoseconds(operand) => {
                self.number_ready(operand)
            }
            Number::Folded(_, list) => self.list_ready(list).max(self.number_ready(&list.item)),
            Number::Count(condition) => self.ready(condition),
            _ => 0,
        }
    }

    pub fn starting_up(&self, condition: &Condition) -> Vec<bool> {
        let leaves = Leaves::of([condition]);
        let ready = self.ready(condition);
        let events: Vec<_> = leaves
            .events
            .iter()
            .map(|event| self.truths(event))
            .collect();
        self.each(|time| {
            let has_nan = leaves.values.iter().any(|value| match value {
                Number::Signal(name) | Number::DeclaredSignal(name) => {
                    self.signal(name, time).is_some_and(f64::is_nan)
                }
                Number::Age(name) => self
                    .sample(name, time)
                    .is_some_and(|(sampled, _)| sampled.is_nan()),
                _ => false,
            });
            time < ready
                && !has_nan
                && events
                    .iter()
                    .all(|event| event[time as usize].holds == Some(false))
        })
    }

    /// Returns the instants that a window may pass over: those that are starting up, and have no
    /// gap within their look-ahead.
    pub fn can_pass_over(&self, condition: &Condition) -> Vec<bool> {
        let reach = look_ahead(condition).unwrap_or(self.length);
        let first_gap = (0..self.length)
            .find(|&time| self.is_lost(time))
            .unwrap_or(i64::MAX);
        self.starting_up(condition)
            .into_iter()
            .zip(0..)
            .map(|(is_starting, time)| is_starting && time + reach < first_gap)
            .collect()
    }
}

/// Returns how far the condition looks ahead, or `None` if that has no bound.
fn look_ahead(condition: &Condition) -> Option<i64> {
    Some(match condition {
        Condition::NotZero(number) => number_look_ahead(number)?,
        Condition::Compare(_, left, right) => {
            number_look_ahead(left)?.max(number_look_ahead(right)?)
        }
        Condition::Not(operand)
        | Condition::Onset(operand)
        | Condition::Graded(operand)
        | Condition::Edge(_, operand) => look_ahead(operand)?,
        Condition::Event(_, Some(filter)) => look_ahead(filter)?,
        Condition::Connective(_, left, right) => look_ahead(left)?.max(look_ahead(right)?),
        Condition::Window(window) => {
            let operands = window
                .left
                .as_ref()
                .map_or(Some(0), look_ahead)?
                .max(look_ahead(&window.operand)?);
            if window.is_past() {
                operands
            } else {
                operands + window.to?
            }
        }
        _ => 0,
    })
}

fn number_look_ahead(number: &Number) -> Option<i64> {
    Some(match number {
        Number::Operation(_, left, right) => {
            number_look_ahead(left)?.max(number_look_ahead(right)?)
        }
        Number::Abs(operand)
        | Number::Whole(operand)
        | Number::Nanoseconds(operand)
        | Number::Delayed(operand, _)
        | Number::Recalled(operand, ..) => number_look_ahead(operand)?,
        Number::Count(condition) => look_ahead(condition)?,
        Number::Aggregate(aggregate) => {
            let mut conditions = aggregate.each.iter().chain(&aggregate.filter);
            conditions.try_fold(number_look_ahead(&aggregate.value)?, |most, condition| {
                Some(most.max(look_ahead(condition)?))
            })?
        }
        _ => 0,
    })
}

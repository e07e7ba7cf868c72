//! Keeps arithmetic on timestamps exact. A float holds today's date only to 256 ns, so timestamps
//! are subtracted as integers before anything else is done with them.

use foldhash::HashSet;
use invigil_ingest::Span;

use super::Resolver;
use crate::model::formula::{Formula, FormulaId, Motion};
use crate::values::arithmetic::{Binary, Unary};

/// The formulas that are times on a log's own clock.
#[derive(Default)]
pub(super) struct Timestamps {
    /// What `now`, `stamp` and `publish_time` have given.
    pub all: HashSet<FormulaId>,
    /// The sums of something that moves with the clock, and a steady part that has the origin.
    sums: HashSet<FormulaId>,
}

impl Resolver<'_> {
    /// Builds the present time on the log's own clock.
    pub(super) fn now(&mut self, span: Span) -> Option<FormulaId> {
        let clock = self.add(Formula::Clock, span)?;
        let origin = self.add(Formula::Origin, span)?;
        self.timestamps.all.insert(origin);
        self.clock_sum(clock, Formula::Origin, span)
    }

    fn clock_sum(&mut self, moving: FormulaId, steady: Formula, span: Span) -> Option<FormulaId> {
        let steady = self.add(steady, span)?;
        let sum = self.model.formulas.add(
            Formula::Binary(Binary::Add, moving, steady),
            self.site(span),
        );
        self.timestamps.sums.insert(sum);
        Some(sum)
    }

    /// Regroups a sum, a difference or a comparison of `now()` and a steady value, so that the
    /// value meets the origin first. The outer `None` says that the formula is none of those.
    pub(super) fn around_the_origin(
        &mut self,
        formula: &Formula,
        span: Span,
    ) -> Option<Option<FormulaId>> {
        let (&Formula::Binary(Binary::Add | Binary::Subtract, left, right)
        | &Formula::Compare(_, left, right)) = formula
        else {
            return None;
        };
        let is_on_the_left = self.timestamps.sums.contains(&left);
        let (sum, other) = if is_on_the_left {
            (left, right)
        } else {
            (right, left)
        };
        let formulas = &self.model.formulas;
        if !self.timestamps.sums.contains(&sum)
            || formulas.attributes(other).motion != Motion::Steady
        {
            return None;
        }
        let &Formula::Binary(_, moving, steady) = formulas.get(sum) else {
            return None;
        };

        let from_origin = Formula::Binary(Binary::Subtract, other, steady);
        Some(match *formula {
            Formula::Compare(comparison, ..) => self.add(from_origin, span).and_then(|limit| {
                let (left, right) = if is_on_the_left {
                    (moving, limit)
                } else {
                    (limit, moving)
                };
                self.add(Formula::Compare(comparison, left, right), span)
            }),
            Formula::Binary(function, ..) if is_on_the_left || function == Binary::Add => {
                self.clock_sum(moving, Formula::Binary(function, steady, other), span)
            }
            _ => self
                .add(Formula::Unary(Unary::Negate, moving), span)
                .and_then(|backwards| self.clock_sum(backwards, from_origin, span)),
        })
    }

    /// Turns the two sides of a comparison into their difference and 0, if both are timestamps.
    pub(super) fn as_difference(
        &mut self,
        sides: [FormulaId; 2],
        span: Span,
    ) -> Option<[FormulaId; 2]> {
        let has_timestamp = |side| {
            let mut parts = self.model.formulas.parts([side]).into_iter();
            parts.any(|(id, _)| self.timestamps.all.contains(&id))
        };
        if self.timestamps.all.is_empty() || !sides.into_iter().all(has_timestamp) {
            return Some(sides);
        }
        let difference = self.add(Formula::Binary(Binary::Subtract, sides[0], sides[1]), span)?;
        Some([difference, self.add(Formula::number(0.0), span)?])
    }
}

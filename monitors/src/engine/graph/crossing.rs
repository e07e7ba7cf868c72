//! Compares values that move with the clock, and finds the very instant at which one passes the
//! other.

use std::sync::Arc;

use invigil_ingest::Time;
use serde::{Deserialize, Serialize};

use crate::engine::data::error::{UnlocatedError, clash_at};
use crate::engine::data::series::Series;
use crate::engine::data::specialised::for_binary;
use crate::engine::data::trace::{Piecewise, RobustnessTrace, Sample, Trace};
use crate::engine::wiring::View;
use crate::engine::wiring::record_buffer::Inputs;
use crate::values::arithmetic::{Binary, Comparison, Unary, number};
use crate::values::robustness::Robustness;

/// An expression that reads the clock, and so changes between samples.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) enum ClockExpression {
    Input(usize),
    Clock,
    Unary(Unary, Box<ClockExpression>),
    Binary(Binary, Box<[ClockExpression; 2]>),
}

/// Gives -1, 0 or 1 as the left side is below, at or above the right.
///
/// While no input changes, that order must move only one way. Inputs that the sides do not read
/// mark the instants at which it may turn.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Crossing {
    pub sides: Arc<[ClockExpression; 2]>,
    pub inputs: Inputs,
}

/// Gives a comparison's margin at the first and the last instant of each stretch in which no input
/// changes. The margin is monotone there, so those are its extremes. The instants between them get
/// the first one's.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct MovingMargin {
    pub comparison: Comparison,
    /// The two sides. Their order is among the inputs, so a stretch has one truth.
    pub crossing: Crossing,
    /// How many of the sides' units make one of the margin's.
    pub scale: f64,
}

/// Stretches in which no input changes: their first and last instants, and each input's value in
/// them.
#[derive(Default)]
struct Stretches {
    firsts: Vec<f64>,
    lasts: Vec<f64>,
    inputs: Vec<Vec<f64>>,
}

impl ClockExpression {
    /// Evaluates the expression at one instant of one stretch.
    fn at(&self, inputs: &[Vec<f64>], stretch: usize, time: Time) -> f64 {
        match self {
            ClockExpression::Input(input) => inputs[*input][stretch],
            ClockExpression::Clock => time as f64,
            ClockExpression::Unary(function, operand) => {
                function.of_float(operand.at(inputs, stretch, time))
            }
            ClockExpression::Binary(function, pair) => function.of_floats(
                pair[0].at(inputs, stretch, time),
                pair[1].at(inputs, stretch, time),
            ),
        }
    }

    /// Evaluates the expression at one instant of every stretch.
    fn at_each(&self, inputs: &[Vec<f64>], times: &[f64]) -> Vec<f64> {
        match self {
            ClockExpression::Input(input) => inputs[*input].clone(),
            ClockExpression::Clock => times.to_vec(),
            ClockExpression::Unary(function, operand) => operand
                .at_each(inputs, times)
                .into_iter()
                .map(|number| function.of_float(number))
                .collect(),
            ClockExpression::Binary(function, pair) => {
                let mut left = pair[0].at_each(inputs, times);
                let right = pair[1].at_each(inputs, times);
                let pairs = left.iter_mut().zip(right);
                for_binary!(function => pairs.for_each(|(left, right)| {
                    *left = function.of_floats(*left, right);
                }));
                left
            }
        }
    }
}

/// Returns -1, 0 or 1 as `left` is below, at or above `right`, and NaN if either is unknown.
#[inline(always)]
fn order(left: f64, right: f64) -> f64 {
    if left.is_nan() || right.is_nan() {
        f64::NAN
    } else {
        // The subtraction has no branch, so that a loop over it is vectorised.
        f64::from(i8::from(left > right) - i8::from(left < right))
    }
}

impl MovingMargin {
    pub(super) fn step(
        &mut self,
        from: Time,
        view: &View,
        out: &mut RobustnessTrace,
    ) -> Result<(), UnlocatedError> {
        let crossing = &mut self.crossing;
        let until = crossing.inputs.receive(view);
        let ends = crossing.changes(from, until);
        let Stretches {
            firsts,
            lasts,
            inputs,
        } = crossing.stretches(from, &ends)?;
        let [at_first, at_last] = [firsts, lasts].map(|times| {
            let [left, right] = [0, 1].map(|side| crossing.sides[side].at_each(&inputs, &times));
            let margin = |(left, right)| {
                let robustness: Robustness = self.comparison.of_floats(left, right, true);
                robustness.margin().map_or(robustness, |margin| {
                    Robustness::graded(robustness.is_true(), margin / self.scale)
                })
            };
            left.into_iter().zip(right).map(margin).collect::<Vec<_>>()
        });

        for ((&end, first), last) in ends.iter().zip(at_first).zip(at_last) {
            out.fill(from, end - 1, first);
            out.push(end, last);
        }
        crossing.inputs.forget_before(until);
        Ok(())
    }
}

impl Crossing {
    pub(super) fn step(
        &mut self,
        from: Time,
        view: &View,
        out: &mut Trace<f64>,
    ) -> Result<(), UnlocatedError> {
        let until = if self.inputs.series.is_empty() {
            view.chunk.until
        } else {
            self.inputs.receive(view)
        };
        let ends = self.changes(from, until);
        let Stretches {
            firsts,
            lasts,
            inputs,
        } = self.stretches(from, &ends)?;
        let [at_first, at_last] = [firsts, lasts].map(|times| {
            let [left, right] = [0, 1].map(|side| self.sides[side].at_each(&inputs, &times));
            left.into_iter()
                .zip(right)
                .map(|(left, right)| order(left, right))
                .collect::<Vec<_>>()
        });

        let mut start = from;
        for (stretch, ((&end, mut present), last)) in
            ends.iter().zip(at_first).zip(at_last).enumerate()
        {
            let order_at = |time| {
                order(
                    self.sides[0].at(&inputs, stretch, time),
                    self.sides[1].at(&inputs, stretch, time),
                )
            };
            // The order moves only one way within a stretch, so bisection finds each change.
            while !present.same(&last) {
                let mut changed = end - 1;
                while changed - start > 1 {
                    let middle = start.midpoint(changed);
                    if order_at(middle).same(&present) {
                        start = middle;
                    } else {
                        changed = middle;
                    }
                }
                out.push(changed, present);
                start = changed;
                present = order_at(changed);
            }
            out.push(end, last);
            start = end;
        }
        self.inputs.forget_before(until);
        Ok(())
    }

    /// Returns the ends of the stretches from `from` up to `until`.
    fn changes(&self, from: Time, until: Time) -> Vec<Time> {
        let mut ends = Vec::new();
        if from >= until {
            return ends;
        }
        for held in self.inputs.series.iter().map(|input| &input.held) {
            let own = &held.ends()[held.index_at(from)..held.index_at(until - 1)];
            if ends.is_empty() {
                ends = own.to_vec();
            } else if !own.is_empty() && own != ends {
                // The sort merges runs that are already in order.
                ends.extend_from_slice(own);
                ends.sort();
                ends.dedup();
            }
        }
        ends.push(until);
        ends
    }

    fn stretches(&self, from: Time, ends: &[Time]) -> Result<Stretches, UnlocatedError> {
        let firsts = [from]
            .iter()
            .chain(ends)
            .take(ends.len())
            .map(|&start| start as f64)
            .collect();
        let mut stretches = Stretches {
            firsts,
            lasts: ends.iter().map(|&end| (end - 1) as f64).collect(),
            inputs: Vec::new(),
        };
        for held in self.inputs.series.iter().map(|input| &input.held) {
            let first = held.index_at(from);
            let own = held.ends();
            let indices = ends.iter().scan(first, |next, &end| {
                let index = *next;
                // The input moves on, without a branch, if its own interval ends here.
                *next += usize::from(own[index] == end);
                Some(index)
            });
            stretches.inputs.push(match held {
                Series::Numbers(numbers) if own.get(first) >= ends.last() => {
                    vec![numbers.values.get(first).copied().unwrap_or(0.0); ends.len()]
                }
                Series::Numbers(numbers) if own[first..] == *ends => {
                    numbers.values[first..].to_vec()
                }
                Series::Numbers(numbers) => indices.map(|index| numbers.values[index]).collect(),
                Series::Mixed(mixed) => {
                    let starts = [from].into_iter().chain(ends.iter().copied());
                    let as_number = |(index, start)| {
                        number(&mixed.values[index]).map_err(|clash| clash_at(start)(clash.into()))
                    };
                    indices
                        .zip(starts)
                        .map(as_number)
                        .collect::<Result<_, _>>()?
                }
            });
        }
        Ok(stretches)
    }
}

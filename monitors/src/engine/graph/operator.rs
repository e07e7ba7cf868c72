//! Every kind of operator, and the dispatch that runs it.

use invigil_ingest::{Time, Value};
use serde::{Deserialize, Serialize};

use super::crossing::{Crossing, MovingMargin};
use super::events::Occurrences;
use super::lists::ListReduction;
use super::logic::{self, Connective};
use super::mask::Mask;
use super::readiness::{Latch, Readiness};
use super::shift::{Advance, Delay, ValueDelay, VariableDelay};
use super::since::{EverSince, Since};
use super::sliding::{SlidingExtreme, SlidingRobustness};
use super::start_up_fill::StartUpFill;
use super::until::Until;
use super::values;
use crate::engine::aggregate::Aggregator;
use crate::engine::data::backlog::Pair;
use crate::engine::data::error::UnlocatedError;
use crate::engine::data::series::Series;
use crate::engine::data::trace::{Piecewise, RobustnessTrace};
use crate::engine::input::progress::Ending;
use crate::engine::wiring::pulses::Pulses;
use crate::engine::wiring::{Operand, Output, Scratch, View, Wire};
use crate::values::arithmetic::{Binary, Comparison, Unary};
use crate::values::mapping::Mapping;
use crate::values::robustness::Robustness;

/// An operator with its operands and its state.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) enum Operator {
    // These give values.
    Constant(Value),
    Mask(Box<Mask>),
    /// The operand as it is, for a node that corrects it.
    Copy(Operand),
    /// A bound value, in a slice's graph.
    Capture(usize),
    Unary(Unary, Operand),
    Binary(Binary, [Operand; 2], Box<Pair<Series>>),
    Map(Box<Mapping>, Operand),
    /// A condition as 1, 0 or NaN.
    AsNumber(Wire),
    /// The length of the run, which is unknown until the run is complete.
    FinalClock,
    /// The time at which the run starts.
    Origin,
    /// With `all` or `any`, this gives a condition.
    Reduce(Box<ListReduction>),
    Delayed(Operand, Box<ValueDelay>),
    /// The first operand, delayed by the second.
    Recalled([Operand; 2], Box<VariableDelay>),
    Aggregate(Box<Aggregator>),
    Extreme(Operand, Box<SlidingExtreme>),
    Crossing(Box<Crossing>),

    // These give conditions.
    /// A value as a condition.
    Truth(Operand),
    HasCapture(usize),
    MovingMargin(Box<MovingMargin>),
    Compare {
        comparison: Comparison,
        graded: bool,
        operands: [Operand; 2],
        pair: Box<Pair<Series>>,
    },
    Connective(Connective, [Wire; 2], Box<Pair<RobustnessTrace>>),
    Rise {
        operand: Wire,
        previous: Robustness,
    },
    /// The operand, but unknown after `last`, where nothing needs it. This keeps intervals from
    /// piling up behind a window that waits for the run's end.
    Cut {
        operand: Wire,
        last: Time,
    },
    Since(WindowOperands, Since),
    EverSince(WindowOperands, EverSince),
    Until(WindowOperands, Box<Until>),
    Delay(Wire, Box<Delay>),
    Advance(Wire, Advance),
    Occurrences(Box<Occurrences>),
    Sampled(Pulses),
    Sliding(Wire, Box<SlidingRobustness>),
    Latch(Latch),
    Ready(Readiness),
    StartingUp(Readiness),
    PassOver(Box<StartUpFill>),
    /// An operator that has had an error, and is unknown from then on.
    Broken,
}

/// The operands of `hold since goal` or `hold until goal`.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct WindowOperands {
    /// The left operand, with the backlogs that align the two. If there is none, it is always true.
    pub hold: Option<(Wire, Box<Pair<RobustnessTrace>>)>,
    pub goal: Wire,
}

impl Operator {
    /// Replaces `out` with the output from `from` on, as far as it is now final.
    pub(super) fn step(
        &mut self,
        from: Time,
        view: &View,
        scratch: &mut Scratch,
        out: &mut Output,
    ) -> Result<(), UnlocatedError> {
        out.same_as_source = None;
        out.robustness_trace.clear();
        out.series.reset();
        self.write_values(from, view, scratch, out)
    }

    /// Runs an operator that gives values, and hands any other to `write_condition`.
    #[inline(always)]
    fn write_values(
        &mut self,
        from: Time,
        view: &View,
        scratch: &mut Scratch,
        out: &mut Output,
    ) -> Result<(), UnlocatedError> {
        let chunk = view.chunk;
        let series = &mut out.series;
        match self {
            Operator::Constant(value) => series.fill(from, chunk.until, value),
            Operator::Mask(mask) => out.same_as_source = mask.step(from, chunk, scratch, series),
            Operator::Copy(operand) => series.append(view.series(*operand)),
            Operator::Capture(slot) => {
                let value = chunk.captures[*slot].as_ref();
                series.fill(from, chunk.until, value.unwrap_or(&Value::UNKNOWN));
            }
            Operator::Unary(function, operand) => {
                values::unary(*function, view.series(*operand), from, series)?
            }
            Operator::Binary(function, [left, right], pair) => {
                let operands =
                    pair.align(view.series(*left), view.series(*right), &mut scratch.series);
                values::binary(*function, operands, from, series)?;
            }
            Operator::Map(mapping, operand) => {
                values::map(mapping, view.series(*operand), from, series)?
            }
            Operator::AsNumber(wire) => view
                .robustness_trace(*wire)
                .map(series.reset(), |&robustness| {
                    wire.read(robustness).to_number()
                }),
            Operator::FinalClock => {
                let clock = chunk
                    .length
                    .map_or(Value::UNKNOWN, |length| Value::from_integer(length.into()));
                series.fill(from, chunk.until, &clock);
            }
            Operator::Origin => {
                series.fill(from, chunk.until, &Value::from_integer(chunk.origin.into()))
            }
            Operator::Reduce(reduction) => reduction.step(from, view, out)?,
            Operator::Delayed(operand, delay) => delay.step(view.series(*operand), from, series),
            Operator::Recalled([operand, by], recall) => {
                recall.step(view.series(*operand), view.series(*by), from, series)?
            }
            Operator::Aggregate(aggregator) => aggregator.step(from, view, scratch, series)?,
            Operator::Extreme(operand, extreme) => {
                extreme.step(view.series(*operand), from, series.reset())?
            }
            Operator::Crossing(crossing) => crossing.step(from, view, series.reset())?,
            Operator::Broken => {
                // Its readers may expect either kind of output.
                series.reset().fill(from, chunk.until, f64::NAN);
                out.robustness_trace
                    .fill(from, chunk.until, Robustness::UNKNOWN);
            }
            _ => self.write_condition(from, view, scratch, &mut out.robustness_trace)?,
        }
        Ok(())
    }

    /// Runs an operator that gives a condition.
    #[inline(always)]
    fn write_condition(
        &mut self,
        from: Time,
        view: &View,
        scratch: &mut Scratch,
        out: &mut RobustnessTrace,
    ) -> Result<(), UnlocatedError> {
        let chunk = view.chunk;
        match self {
            Operator::Truth(operand) => values::truth(view.series(*operand), from, out)?,
            Operator::MovingMargin(margin) => margin.step(from, view, out)?,
            Operator::HasCapture(slot) => out.fill(
                from,
                chunk.until,
                Robustness::of(chunk.captures[*slot].is_some()),
            ),
            Operator::Compare {
                comparison,
                graded,
                operands: [left, right],
                pair,
            } => {
                let operands =
                    pair.align(view.series(*left), view.series(*right), &mut scratch.series);
                values::compare(*comparison, *graded, operands, from, out)?;
            }
            Operator::Connective(connective, wires, pair) => {
                let left = view.robustness_trace(wires[0]);
                let right = view.robustness_trace(wires[1]);
                connective.apply(
                    *wires,
                    pair.align(left, right, &mut scratch.robustness_trace),
                    out,
                );
            }
            Operator::Rise { operand, previous } => logic::rise(
                *operand,
                view.robustness_trace(*operand),
                previous,
                from,
                out,
            ),
            Operator::Cut { operand, last } => {
                logic::cut(*operand, view.robustness_trace(*operand), *last, from, out)
            }
            Operator::Since(operands, since) => operands.each(view, scratch, |end, hold, goal| {
                since.step(end, hold, goal, out)
            }),
            Operator::EverSince(operands, since) => {
                operands.each(view, scratch, |end, hold, goal| {
                    since.step(end, hold, goal, out)
                })
            }
            Operator::Until(operands, until) => {
                if chunk.ending == Some(Ending::Unfinished) {
                    operands.each(view, scratch, |end, hold, goal| {
                        until.step_unfinished(end, hold, goal, out)
                    });
                } else {
                    operands.each(view, scratch, |end, hold, goal| {
                        until.step(end, hold, goal, out)
                    });
                }
                if let Some(ending) = chunk.ending {
                    until.finish(ending, out);
                }
            }
            Operator::Delay(wire, delay) => {
                delay.step(*wire, view.robustness_trace(*wire), from, out)
            }
            Operator::Advance(wire, advance) => {
                advance.step(*wire, view.robustness_trace(*wire), from, chunk, out)
            }
            Operator::Occurrences(occurrences) => occurrences.step(view, out)?,
            Operator::Sampled(pulses) => pulses.write(view, out),
            Operator::Sliding(wire, window) => window.step(
                *wire,
                view.robustness_trace(*wire),
                chunk,
                &mut scratch.robustness_trace[0],
                out,
            ),
            Operator::Latch(latch) => latch.step(from, view, &mut scratch.robustness_trace, out),
            Operator::Ready(readiness) => readiness.ready(chunk, out),
            Operator::StartingUp(readiness) => readiness.starting_up(chunk, out),
            Operator::PassOver(pass_over) => {
                pass_over.step(from, view, &mut scratch.robustness_trace, out)
            }
            _ => unreachable!("`write_values` runs the other operators"),
        }
        Ok(())
    }

    /// Returns how many intervals the operator holds.
    pub(super) fn waiting(&self) -> usize {
        match self {
            Operator::Binary(.., pair) | Operator::Compare { pair, .. } => pair.waiting(),
            Operator::Connective(.., pair) => pair.waiting(),
            Operator::Mask(mask) => mask.waiting(),
            Operator::PassOver(pass_over) => pass_over.waiting(),
            Operator::Since(operands, since) => operands.waiting() + since.waiting(),
            Operator::EverSince(operands, _) => operands.waiting(),
            Operator::Until(operands, until) => operands.waiting() + until.waiting(),
            Operator::Delay(_, delay) => delay.waiting(),
            Operator::Delayed(_, delay) => delay.waiting(),
            Operator::Recalled(_, recall) => recall.waiting(),
            Operator::Aggregate(aggregator) => aggregator.waiting(),
            Operator::Sliding(_, window) => window.waiting(),
            Operator::Extreme(_, extreme) => extreme.waiting(),
            Operator::Crossing(crossing) => crossing.inputs.waiting(),
            Operator::MovingMargin(margin) => margin.crossing.inputs.waiting(),
            Operator::Reduce(reduction) => reduction.inputs.waiting(),
            _ => 0,
        }
    }
}

impl WindowOperands {
    /// Visits each interval in which both operands are constant, with its end.
    #[inline(always)]
    fn each(
        &mut self,
        view: &View,
        scratch: &mut Scratch,
        mut visit: impl FnMut(Time, Robustness, Robustness),
    ) {
        let goal = self.goal;
        match &mut self.hold {
            None => {
                for (end, &robustness) in view.robustness_trace(goal).iter() {
                    visit(end, Robustness::TRUE, goal.read(robustness));
                }
            }
            Some((hold, pair)) => {
                let [holds, goals] = pair.align(
                    view.robustness_trace(*hold),
                    view.robustness_trace(goal),
                    &mut scratch.robustness_trace,
                );
                holds.zip_each(goals, |end, &held, &robustness| {
                    visit(end, hold.read(held), goal.read(robustness))
                });
            }
        }
    }

    fn waiting(&self) -> usize {
        self.hold.as_ref().map_or(0, |(_, pair)| pair.waiting())
    }
}

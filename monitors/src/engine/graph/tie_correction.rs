//! Judges each sample of a tie. The graph has worked with the last one, and this corrects its
//! result at that instant.

use std::collections::VecDeque;
use std::sync::Arc;

use invigil_ingest::{SignalId, Time, Value};
use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

use crate::engine::data::backlog::Backlog;
use crate::engine::data::error::{UnlocatedError, clash_at};
use crate::engine::data::term::{Context, Term};
use crate::engine::data::time_span::TimeSpan;
use crate::engine::data::trace::{Piecewise, RobustnessTrace};
use crate::engine::input::chunk::{Slots, empty_slots};
use crate::engine::input::ties::Tie;
use crate::engine::wiring::{Operand, Output, Scratch, View};
use crate::values::arithmetic::{Binary, TypeClash, is_logged_nan};
use crate::values::robustness::Robustness;

/// How the samples of an instant come to one result.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) enum Reduction {
    /// The result is what all the samples say. If they change only once, from the truth before the
    /// instant to another, it is that other truth. Otherwise it is unknown.
    Agreed,
    /// The result is false if the term is false for any sample.
    Worst,
    /// The term's values, folded with `Max` or `Min`.
    Extreme(Binary),
}

/// How one node is evaluated at a tie.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct TiePlan {
    /// The signals that are the term's fields, each with the operand that has its last samples.
    pub signals: Vec<(SignalId, Operand)>,
    pub term: Term,
    pub reduction: Reduction,
    /// Whether the term's margin is needed.
    pub graded: bool,
    /// Whether the term stands for the opposite of the node's output.
    pub negated: bool,
}

/// Corrects one node's output at the instants of ties.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct TieCorrection {
    plan: Arc<TiePlan>,
    /// The watermark of each of the plan's operands.
    reaches: Vec<Time>,
    /// The ties that have not been corrected yet.
    waiting: VecDeque<TiedInstant>,
    /// The node's own output, while an operand is behind it.
    held: Backlog<RobustnessTrace>,
    /// The corrected output at the last instant so far.
    previous: Robustness,
    /// A span over the instants at which the samples disagreed.
    pub undecided: TimeSpan,
}

/// An instant at which some of the term's signals have ties.
#[derive(Clone, Debug, Serialize, Deserialize)]
struct TiedInstant {
    time: Time,
    /// Each signal's value, once its operand has reached this instant.
    fields: Slots,
    /// Each tie, after the index of its signal among the fields.
    ties: SmallVec<[(usize, Tie); 2]>,
}

impl TieCorrection {
    pub fn new(plan: TiePlan) -> TieCorrection {
        TieCorrection {
            reaches: vec![0; plan.signals.len()],
            plan: plan.into(),
            waiting: Default::default(),
            held: Default::default(),
            previous: Default::default(),
            undecided: Default::default(),
        }
    }

    /// Corrects `out`, which starts at `from`, and may hold back its end.
    pub(super) fn step(
        &mut self,
        from: Time,
        view: &View,
        scratch: &mut Scratch,
        out: &mut Output,
    ) -> Result<(), UnlocatedError> {
        let reach = self.receive(view);
        if let Reduction::Extreme(function) = self.plan.reduction {
            return self.correct_values(function, from, scratch, out);
        }
        let from = self.held.from;
        let until = self.held.reach_with(&out.robustness_trace).min(reach);
        let [released, corrected] = &mut scratch.robustness_trace;
        let was_copied = !std::ptr::eq(
            self.held.release(&out.robustness_trace, until, released),
            &out.robustness_trace,
        );
        if was_copied {
            std::mem::swap(&mut out.robustness_trace, released);
        }
        if self
            .waiting
            .front()
            .is_some_and(|instant| instant.time < until)
        {
            self.correct_robustness(from, &out.robustness_trace, corrected)?;
            std::mem::swap(&mut out.robustness_trace, corrected);
        }
        self.previous = out
            .robustness_trace
            .values
            .last()
            .copied()
            .unwrap_or(self.previous);
        Ok(())
    }

    /// Takes in the chunk's ties and the operands' values at them. Returns the lowest of the
    /// operands' watermarks.
    fn receive(&mut self, view: &View) -> Time {
        let signals = &self.plan.signals;
        let own = signals
            .iter()
            .enumerate()
            .flat_map(|(place, &(signal, _))| {
                view.chunk
                    .ties_of(signal)
                    .iter()
                    .map(move |tie| (place, tie))
            });
        let mut ties: Vec<_> = own.collect();
        ties.sort_by_key(|(_, tie)| tie.time);
        for instant in ties.chunk_by(|(_, one), (_, next)| one.time == next.time) {
            let ties = instant
                .iter()
                .map(|&(place, tie)| (place, tie.clone()))
                .collect();
            self.waiting.push_back(TiedInstant {
                time: instant[0].1.time,
                fields: empty_slots(signals.len()),
                ties,
            });
        }

        for (place, (&(_, operand), reach)) in signals.iter().zip(&mut self.reaches).enumerate() {
            let series = view.series(operand);
            let mut index = 0;
            let first = self
                .waiting
                .partition_point(|instant| instant.time < *reach);
            *reach = series.reach().unwrap_or(*reach);
            for instant in self
                .waiting
                .range_mut(first..)
                .take_while(|instant| instant.time < *reach)
            {
                while series.ends()[index] <= instant.time {
                    index += 1;
                }
                instant.fields[place] = Some(series.get(index).into_owned());
            }
        }
        self.reaches
            .iter()
            .copied()
            .min()
            .unwrap_or(view.chunk.until)
    }

    fn correct_robustness(
        &mut self,
        from: Time,
        robustness_trace: &RobustnessTrace,
        out: &mut RobustnessTrace,
    ) -> Result<(), UnlocatedError> {
        out.clear();
        for (end, &robustness) in robustness_trace.iter() {
            while let Some(instant) = self.waiting.pop_front_if(|instant| instant.time < end) {
                let time = instant.time;
                let negated = self.plan.negated;
                out.fill(from, time, robustness);
                let before = out.values.last().copied().unwrap_or(self.previous);
                let judged = self
                    .judge(
                        instant,
                        before.negated_if(negated),
                        robustness.negated_if(negated),
                    )
                    .map_err(clash_at(time))?;
                out.push(time + 1, judged.negated_if(negated));
            }
            out.fill(from, end, robustness);
        }
        Ok(())
    }

    /// Returns the result at a tie. `before` is the result an instant earlier, and `last` is the
    /// result for the last samples.
    fn judge(
        &mut self,
        instant: TiedInstant,
        before: Robustness,
        last: Robustness,
    ) -> Result<Robustness, Box<TypeClash>> {
        let TiePlan {
            term,
            graded,
            reduction,
            ..
        } = &*self.plan;
        let time = instant.time;
        let is_at_a_bound = instant.is_at_a_bound();
        let mut least = last;
        let mut greatest = last;
        let mut latest = before;
        let mut changes = 0;
        let mut final_row = last;
        instant.each_row(|context| {
            let robustness = if *graded {
                term.graded_truth(context)?
            } else {
                term.truth(context)?
            };
            least = least.min(robustness);
            greatest = greatest.max(robustness);
            final_row = robustness;
            if robustness.truth() != latest.truth() {
                changes += 1;
            }
            latest = robustness;
            Ok(())
        })?;

        Ok(match reduction {
            Reduction::Worst if is_at_a_bound && least.is_true() => last,
            Reduction::Worst if is_at_a_bound => last.min(final_row).min(Robustness::UNKNOWN),
            Reduction::Worst => least,
            _ if least.is_true() => least,
            _ if greatest.is_false() => greatest,
            _ if changes <= 1 => last,
            _ => {
                self.undecided.cover(TimeSpan::of(time, time + 1));
                Robustness::UNKNOWN
            }
        })
    }

    fn correct_values(
        &mut self,
        function: Binary,
        from: Time,
        scratch: &mut Scratch,
        out: &mut Output,
    ) -> Result<(), UnlocatedError> {
        let until = out.series.reach().unwrap_or(from);
        let mut corrections = Vec::new();
        while let Some(instant) = self.waiting.pop_front_if(|instant| instant.time < until) {
            let time = instant.time;
            let is_at_a_bound = instant.is_at_a_bound();
            let last = out.series.at(time).into_owned();
            let mut extreme = last.clone();
            let folded = instant.each_row(|context| {
                extreme = function.of(&extreme, &*self.plan.term.value(context)?)?;
                Ok(())
            });
            folded.map_err(clash_at(time))?;
            if extreme.is_unknown() || (is_at_a_bound && extreme != last) {
                self.undecided.cover(TimeSpan::of(time, time + 1));
                extreme = Value::UNKNOWN;
            }
            corrections.push((time, time + 1, extreme));
        }
        if !corrections.is_empty() {
            out.series
                .overwritten(from, corrections.into_iter(), &mut scratch.observed);
            std::mem::swap(&mut out.series, &mut scratch.observed);
        }
        Ok(())
    }

    /// Returns how many intervals and ties the correction holds.
    pub(super) fn buffered(&self) -> usize {
        self.held.waiting() + self.waiting.len()
    }
}

impl TiedInstant {
    fn is_at_a_bound(&self) -> bool {
        self.ties.iter().any(|(_, tie)| tie.is_at_a_bound)
    }

    /// Goes through the samples in the order of their records. Signals that share a record move on
    /// together.
    fn each_row(
        self,
        mut visit: impl FnMut(&Context) -> Result<(), Box<TypeClash>>,
    ) -> Result<(), Box<TypeClash>> {
        let TiedInstant {
            time,
            mut fields,
            ties,
        } = self;
        // During a gap or a silence none of the samples counts.
        let counts = |place: usize| {
            fields[place]
                .as_ref()
                .is_some_and(|last| !last.is_unknown() || last.to_f64().is_some_and(is_logged_nan))
        };
        let mut remaining: SmallVec<[_; 4]> = ties
            .iter()
            .filter(|(place, _)| counts(*place))
            .map(|(place, tie)| (*place, &tie.samples[..]))
            .collect();
        // A tie that ends in a NaN leaves the values before it unknown, and they are not NaNs.
        let read = |value: &Value, later: &[(u64, Value)]| match later.last() {
            Some((_, last)) if last.is_unknown() && !value.is_unknown() => Value::UNKNOWN,
            _ => value.clone(),
        };
        for (place, samples) in &mut remaining {
            let first = samples.split_off_first();
            fields[*place] = first.map(|(_, value)| read(value, samples));
        }
        loop {
            visit(&Context {
                time,
                fields: &fields,
                ..Context::EMPTY
            })?;
            let orders = remaining
                .iter()
                .filter_map(|(_, samples)| samples.first().map(|&(order, _)| order));
            let Some(next) = orders.min() else {
                return Ok(());
            };
            for (place, samples) in &mut remaining {
                if let [(order, value), later @ ..] = *samples
                    && *order == next
                {
                    fields[*place] = Some(read(value, later));
                    *samples = later;
                }
            }
        }
    }
}

//! Feeds one interval of a scope to its evaluator, with the times shifted so that it starts at 0.

use std::ops::Range;

use invigil_ingest::{Time, Value};

use super::evaluator::{CheckMonitor, Evaluator, EvaluatorScratch};
use super::scope::Plan;
use super::scope_bounds::{End, Interval, Mark};
use super::scope_results::Judged;
use crate::engine::data::error::EvaluationError;
use crate::engine::data::series::Series;
use crate::engine::data::trace::Piecewise;
use crate::engine::input::chunk::{Chunk, Record};
use crate::engine::input::progress::Ending;
use crate::engine::input::sources::{FirstSamples, Source};
use crate::engine::input::ties::Tie;
use crate::engine::wiring::record_buffer::Frame;
use crate::model::formula::FOREVER;

/// One interval's share of one frame.
pub(super) struct IntervalFrame<'a> {
    pub plan: &'a Plan,
    pub interval: Interval,
    pub frame: &'a Frame<'a>,
    pub ties: &'a [Tie],
    pub chunk: &'a Chunk<'a>,
    pub scratch: &'a mut EvaluatorScratch,
}

/// Why an interval is not judged.
#[derive(Clone, Copy)]
pub(crate) enum LeftOut {
    Aborted,
    NeverClosed,
    /// `trim` left nothing of it.
    TooShort,
    /// It closed at the instant at which it opened.
    Empty,
}

/// How an interval ends, for the last chunk of it.
#[derive(Clone, Copy)]
struct Closing {
    ending: Ending,
    length: Time,
}

impl IntervalFrame<'_> {
    /// Returns the start of the interval after trimming.
    fn start(&self) -> Time {
        self.interval.start.time + self.plan.trim_start
    }

    /// Brings the interval's evaluator up to an instant of the run.
    pub fn advance(
        &mut self,
        current: &mut Option<(Evaluator, Time)>,
        until: Time,
    ) -> Result<(), EvaluationError> {
        if until <= current.as_ref().map_or(self.start(), |&(_, reach)| reach) {
            return Ok(());
        }
        let (evaluator, reach) =
            current.get_or_insert_with(|| (self.plan.blank.clone(), self.start()));
        let from = std::mem::replace(reach, until);
        self.feed_evaluator(evaluator, from..until, from, None)?;
        Ok(())
    }

    /// Judges the rest of an interval that has ended, or returns why it is left out.
    pub fn finish(
        &mut self,
        mut current: Option<(Evaluator, Time)>,
        mark: Mark,
        end: End,
    ) -> Result<Result<Judged, LeftOut>, EvaluationError> {
        let Mark {
            time: closed,
            order,
        } = mark;
        let start = self.start();
        let stop = closed - self.plan.trim_end;
        // Records that come before the closing one at its instant are inside, though the signals of
        // that instant are not.
        let has_tail = stop == closed
            && start <= stop
            && self.records(stop, stop + 1).next().is_some()
            && order > 0;
        match end {
            End::Aborted => return Ok(Err(LeftOut::Aborted)),
            End::WithTheRun if self.plan.must_close => return Ok(Err(LeftOut::NeverClosed)),
            _ if closed <= self.interval.start.time && !has_tail => return Ok(Err(LeftOut::Empty)),
            _ if stop <= start && !has_tail => return Ok(Err(LeftOut::TooShort)),
            _ => {}
        }

        let ending = if end == End::Unknown {
            Ending::Unfinished
        } else {
            Ending::Complete
        };
        let until = if has_tail { stop + 1 } else { stop };
        // As in a whole run, the last instant of a complete interval is judged in a step of its
        // own.
        let last = if ending == Ending::Complete {
            until - 1
        } else {
            until
        };
        self.advance(&mut current, last)?;

        let mut evaluator =
            current.map_or_else(|| self.plan.blank.clone(), |(evaluator, _)| evaluator);
        let length = if end == End::WithTheRun {
            stop - start - 1
        } else {
            stop - start
        };
        let closing = Some(Closing { ending, length });
        let first_samples =
            self.feed_evaluator(&mut evaluator, last..until, (stop - 1).max(start), closing)?;
        let check_state = evaluator.check_states.swap_remove(0);
        Ok(Ok(Judged {
            interval: self.interval,
            start,
            length,
            until: until - start,
            ending,
            check_state,
            first_samples,
        }))
    }

    /// Returns the records from `from` up to `until` that lie in the interval and that the check
    /// reads.
    fn records(&self, from: Time, until: Time) -> impl Iterator<Item = &Record> {
        let first = self
            .frame
            .records
            .partition_point(|record| record.time < from);
        let records = &self.frame.records[first..];
        let closing = match self.interval.end {
            Some((mark, _)) if mark.order > 0 => mark.order,
            _ => u64::MAX,
        };
        let orders = self.interval.start.order..closing;
        let records = records.iter().take_while(move |record| record.time < until);
        records.filter(move |record| {
            orders.contains(&record.order) && self.plan.events.contains(&record.name)
        })
    }

    /// Returns the ties from `from` up to `until`, on the interval's clock. Some samples at the
    /// instant of its closing may lie in the interval, so its last chunk takes those in as well.
    fn ties(&self, from: Time, until: Time, is_last: bool) -> Vec<Tie> {
        let start = self.start();
        let closed = match self.interval.end {
            Some((mark, _)) if is_last && self.plan.trim_end == 0 => Some(mark.time),
            _ => None,
        };
        let later = &self.ties[self.ties.partition_point(|tie| tie.time < from)..];
        let (inside, later) = later
            .split_at(later.partition_point(|tie| tie.time < until.min(closed.unwrap_or(FOREVER))));
        let opens_here = |tie: &Tie| tie.time == self.interval.start.time;
        let mut ties: Vec<_> = inside
            .iter()
            .map(|tie| Tie {
                time: tie.time - start,
                is_at_a_bound: opens_here(tie),
                ..tie.clone()
            })
            .collect();

        for closing in later
            .iter()
            .take_while(|tie| Some(tie.time) == closed && from < until)
        {
            let is_tied = |&(source, _): &(Source, usize)| match source {
                Source::Values(signal, _) => signal == closing.signal,
                _ => false,
            };
            let Some(place) = self.plan.sources.iter().position(is_tied) else {
                continue;
            };
            let time = until - 1 - start;
            let earlier = ties
                .iter()
                .position(|tie| (tie.time, tie.signal) == (time, closing.signal));
            let mut samples =
                earlier.map_or(Vec::new(), |index| ties.remove(index).samples.to_vec());
            samples.extend_from_slice(&closing.samples[..closing.samples.len() - 1]);
            // The interval's own last value stays the last.
            let last = self.frame.inputs[place]
                .held
                .at((closing.time - 1).max(start));
            samples.push((u64::MAX, last.into_owned()));
            ties.push(Tie {
                time,
                signal: closing.signal,
                samples: samples.into(),
                is_at_a_bound: true,
            });
        }
        ties.sort_by_key(|tie| tie.signal);
        ties
    }

    /// Feeds a stretch of the run, with the signals of the equally long stretch from
    /// `signals_from`.
    fn feed_evaluator(
        &mut self,
        evaluator: &mut Evaluator,
        stretch: Range<Time>,
        signals_from: Time,
        closing: Option<Closing>,
    ) -> Result<FirstSamples, EvaluationError> {
        let Range {
            start: from,
            end: until,
        } = stretch;
        let start = self.start();
        let sources = self.copy_sources(from, until, signals_from);
        let shifted = |record: &Record| Record {
            time: record.time - start,
            ..record.clone()
        };
        let records: Vec<_> = self.records(from, until).map(shifted).collect();
        let ties = self.ties(from, until, closing.is_some());
        let first_samples = self.first_samples_before(until);
        let complete = closing.filter(|closing| closing.ending == Ending::Complete);
        let chunk = Chunk {
            origin: self.chunk.origin + start,
            from: from - start,
            until: until - start,
            ending: closing.map(|closing| closing.ending),
            length: complete.map(|closing| closing.length),
            sources: &sources,
            records: &records,
            ties: &ties,
            first_samples: &first_samples,
            ..*self.chunk
        };

        self.scratch.tap_buffer.evaluator_id.origin = start;
        evaluator.step(&chunk, self.scratch);
        match first_error(evaluator) {
            Some(fault) => Err(EvaluationError {
                time: fault.time + start,
                ..fault.clone()
            }),
            None => Ok(first_samples),
        }
    }

    /// Returns the sources of a stretch on the interval's clock, with the values of the equally
    /// long stretch from `signals_from`.
    fn copy_sources(&self, from: Time, until: Time, signals_from: Time) -> Vec<Series> {
        let start = self.start();
        let inputs = self.plan.sources.iter().zip(self.frame.inputs);
        let copies = inputs.map(|((source, _), input)| {
            let mut series = Series::default();
            input
                .held
                .copy_span(signals_from, signals_from + (until - from), &mut series);
            series.shift(from - signals_from - start);
            if matches!(source, Source::Times(_)) {
                earlier_by(&series, from - start, start)
            } else {
                series
            }
        });
        copies.collect()
    }

    /// Returns the first samples and the first gap before `until`, on the interval's clock. Those
    /// from before the interval count as at its start.
    fn first_samples_before(&self, until: Time) -> FirstSamples {
        let start = self.start();
        let outer = self.chunk.first_samples;
        let inside = |time: Option<Time>| {
            time.filter(|&time| time < until)
                .map(|time| (time - start).max(0))
        };
        let first_samples = self.plan.sources.iter().map(|&(source, place)| {
            let (_, first_sample) = outer.sources[place];
            (source, inside(first_sample))
        });
        FirstSamples::new(first_samples.collect(), inside(outer.first_gap))
    }
}

/// Returns the earliest error in an interval's graph or monitors.
fn first_error(evaluator: &Evaluator) -> Option<&EvaluationError> {
    let broken = evaluator.check_states[0]
        .monitors
        .iter()
        .filter_map(|monitor| match monitor {
            CheckMonitor::Broken(fault) => Some(fault),
            _ => None,
        });
    evaluator
        .graph
        .faults
        .iter()
        .chain(broken)
        .min_by_key(|fault| (fault.time, fault.formula))
}

/// Returns a series of clock readings as a clock that started `by` later would give them.
fn earlier_by(times: &Series, from: Time, by: Time) -> Series {
    let mut shifted = Series::default();
    for (index, &end) in times.ends().iter().enumerate() {
        let time = times.get(index).to_integer();
        let value = time.map_or(Value::UNKNOWN, |time| {
            Value::from_integer(time - i128::from(by))
        });
        shifted.fill(from, end, &value);
    }
    shifted
}

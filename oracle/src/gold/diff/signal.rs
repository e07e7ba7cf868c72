//! Compares one of a run's signals with its tube. Each interval outside it is an *excursion*.

use invigil_ingest::{Time, Value, Values};
use serde::{Deserialize, Serialize};

use super::deviation::CONTEXT;
use super::deviation_log::{ByExpectation, DeviationLog, EarlyDeviation};
use super::{Deviation, Difference, Excursion, Place};
use crate::gold::standard::Gold;
use crate::gold::tube::{Cursor, Tube, is_same};
use crate::quality::cadence::{Cadence, Track};

/// How many unexpected excursions of one signal are listed, and how many expected ones.
const MAX_LISTED: u64 = 10;

/// What the comparison of one signal reads, and the log that it writes to.
pub(super) struct SignalContext<'a> {
    pub gold: &'a Gold,
    /// The signal's name.
    pub name: &'a str,
    pub tube: &'a Tube,
    /// The run's origin, on its own clock.
    pub origin: Time,
    pub log: &'a mut DeviationLog,
}

/// The comparison of one signal so far. Its times count from the origin.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct SignalDiff {
    pub cadence: Cadence,
    /// The first instant with a replaced sample that a gold standard of format 1 can say nothing
    /// of.
    pub unjudged_tie: Option<Time>,
    /// The present value. There is none before the first sample, nor from a gap or its `max_age`
    /// until the next sample.
    value: Option<Value>,
    /// The end of the latest gap, before which samples are not trusted.
    lost_until: Time,
    /// The first instant that has not been compared.
    judged_until: Time,
    #[serde(skip)]
    cursor: Cursor,
    open: Option<OpenExcursion>,
    /// How many excursions have ended.
    listed: ByExpectation,
}

/// An excursion that has not ended yet.
#[derive(Clone, Debug, Serialize, Deserialize)]
struct OpenExcursion {
    pending: EarlyDeviation,
    /// How far outside the tube it has been at worst.
    distance: f64,
}

impl SignalDiff {
    /// Compares a batch's samples, up to `now`, the time of the run's latest record. A gap comes
    /// before the samples of its instant.
    pub fn follow(
        &mut self,
        track: &Track,
        gaps: &[(Time, Time)],
        now: Time,
        context: &mut SignalContext,
    ) {
        let tube = context.tube;
        let mut gaps = gaps.iter().peekable();
        let mut latest = self.cadence.latest();
        let mut stale_at = latest.map_or(Time::MAX, |latest| tube.stale_at(latest));
        let times = &track.samples.times;
        let mut index = 0;
        // A last step with no sample takes in the gaps and the staleness up to `now`.
        while index <= times.len() {
            let time = times.get(index).copied().unwrap_or(now);
            let value = (index < times.len()).then(|| track.samples.values.get(index));
            while let Some(&(start, end)) = gaps.next_if(|&&(start, _)| start <= time) {
                self.forget_value(start.min(stale_at), context);
                self.lost_until = self.lost_until.max(end);
            }
            if stale_at <= time {
                self.forget_value(stale_at, context);
            }

            if let Some(value) = value
                && time >= self.lost_until
                && self.value.as_ref().is_none_or(|old| !is_same(old, &value))
            {
                self.judge_until(time, context);
                if latest == Some(time) && time >= track.ties_count_from {
                    self.judge_tied(time, context);
                }
                self.value = Some(value);
            }
            if let Values::Numbers(numbers) = &track.samples.values
                && index < times.len()
                && gaps.peek().is_none()
            {
                index += self.skip_inside(&times[index..], &numbers[index..], context);
            }
            latest = times.get(index).copied();
            stale_at = latest.map_or(stale_at, |latest| tube.stale_at(latest));
            index += 1;
        }
        self.judge_until(now, context);
    }

    /// Passes quickly over the samples that are inside the tube, as most are. The first has been
    /// taken already. Returns how many more it took.
    fn skip_inside(&mut self, times: &[Time], numbers: &[f64], context: &SignalContext) -> usize {
        let tube = context.tube;
        let is_ordinary = self.open.is_none()
            && self.judged_until == times[0]
            && self.lost_until <= times[0]
            && tube.max_age.is_none()
            && times[0] >= tube.first_samples.0;
        if !is_ordinary {
            return 0;
        }
        let (_, longest_run) = context.gold.lengths;
        let compared = times.partition_point(|&time| time <= longest_run).max(1);
        let (count, until) = tube.follow_inside(&times[..compared], numbers, &mut self.cursor);
        self.judged_until = until;
        self.value = Some(Value::Number(numbers[count]));
        count
    }

    /// Judges the present value, which another is about to replace at the same instant.
    fn judge_tied(&mut self, time: Time, context: &mut SignalContext) {
        let tube = context.tube;
        let is_compared = self.judged_until >= time
            && time >= tube.first_samples.0.saturating_sub(tube.tolerance.lead);
        let Some(value) = &self.value else {
            return;
        };
        if !is_compared || tube.admits_tied(value, time, &mut self.cursor) {
            return;
        }
        if context.gold.is_of_format_1() {
            self.unjudged_tie.get_or_insert(time);
        } else {
            let allowed = tube.judge(value, time, &mut self.cursor).range;
            self.judged_until = time + 1;
            self.stray(time, allowed, context);
        }
    }

    fn forget_value(&mut self, time: Time, context: &mut SignalContext) {
        self.judge_until(time, context);
        self.value = None;
    }

    /// Compares the present value up to a time, but only where the good runs have the signal too.
    #[inline]
    pub fn judge_until(&mut self, until: Time, context: &mut SignalContext) {
        let tube = context.tube;
        let (first_sample, _) = tube.first_samples;
        let (_, longest_run) = context.gold.lengths;
        let tube_start = first_sample.saturating_sub(tube.tolerance.lead);
        let tube_end = longest_run.saturating_add(tube.tolerance.lag);
        let until = until.min(tube_end.saturating_add(1));
        self.judged_until = self.judged_until.max(tube_start.min(until));

        while self.judged_until < until {
            let from = self.judged_until;
            let Some(value) = &self.value else {
                self.judged_until = until;
                self.close(context);
                return;
            };
            let stretch = tube.judge(value, from, &mut self.cursor);
            self.judged_until = stretch.until.min(until);
            if stretch.is_inside {
                self.close(context);
            } else {
                self.stray(from, stretch.range, context);
            }
        }
    }

    /// Notes that the present value is outside the tube from `from` up to `judged_until`. That
    /// opens an excursion, or lengthens the open one.
    fn stray(&mut self, from: Time, allowed: Option<(f64, f64)>, context: &mut SignalContext) {
        let Some(value) = self.value.clone() else {
            return;
        };
        let distance = match value.to_f64().zip(allowed) {
            Some((number, (low, high))) => (low - number).max(number - high),
            None => f64::INFINITY,
        };
        let distance = if distance.is_nan() {
            f64::INFINITY
        } else {
            distance
        };
        let excursion = || {
            Difference::Signal(Excursion {
                duration: self.judged_until - from,
                worst_time: context.origin.saturating_add(from),
                value,
                gold_value: context.gold.runs[0].signals[context.name].value_at(from),
                allowed,
            })
        };

        let open = match &mut self.open {
            Some(open) => {
                if distance > open.distance {
                    open.pending.deviation.difference = excursion();
                    open.distance = distance;
                }
                open
            }
            None => {
                let deviation = signal_deviation(
                    context.gold,
                    context.name,
                    context.origin,
                    from,
                    excursion(),
                );
                let is_listed = self.listed.unexpected < MAX_LISTED;
                let expectations = &context.gold.abstraction.expectations;
                let pending = context.log.projected(deviation, is_listed, expectations);
                self.open.insert(OpenExcursion { pending, distance })
            }
        };
        let deviation = &mut open.pending.deviation;
        if let Difference::Signal(excursion) = &mut deviation.difference {
            excursion.duration =
                self.judged_until - deviation.run.time.saturating_sub(context.origin);
        }
    }

    /// Ends the open excursion, if there is one.
    #[inline]
    pub fn close(&mut self, context: &mut SignalContext) {
        let Some(open) = self.open.take() else {
            return;
        };
        let listed_before = context.log.listed.len();
        let expectations = &context.gold.abstraction.expectations;
        let is_expected = context
            .log
            .settle(open.pending, context.origin, expectations);
        let count = self.listed.count_mut(is_expected);
        *count += 1;
        if *count > MAX_LISTED {
            context.log.listed.truncate(listed_before);
        }
    }
}

/// Describes a signal's deviation, with the gold's events around it. `time` counts from `origin`,
/// which is the run's.
pub(super) fn signal_deviation(
    gold: &Gold,
    name: &str,
    origin: Time,
    time: Time,
    difference: Difference,
) -> Deviation {
    let events = &gold.runs[0].events;
    let gold_time = gold.runs[0].origin.saturating_add(time);
    let (before, after) = events.split_at(events.partition_point(|event| event.time <= gold_time));
    let in_gold = Place {
        time: gold_time,
        event: None,
        before: before[before.len().saturating_sub(CONTEXT)..].to_vec(),
        after: after[..after.len().min(CONTEXT)].to_vec(),
    };
    Deviation::new(
        name,
        difference,
        in_gold,
        Place::at(origin.saturating_add(time)),
    )
}

//! Judges `when P assert Q` as its traces become final.

use std::collections::VecDeque;

use invigil_ingest::Time;
use multiversion::multiversion;
use serde::{Deserialize, Serialize};

use super::history::{History, Reading, Shown};
use crate::engine::data::backlog::Backlog;
use crate::engine::data::error::{Cause, UnlocatedError};
use crate::engine::data::time_span::TimeSpan;
use crate::engine::data::trace::{Piecewise, RobustnessTrace, Trace};
use crate::engine::wiring::{View, Wire};
use crate::limits::DESCRIBED;
use crate::values::robustness::Robustness;

/// The most activations whose first values are set aside while they wait for a verdict.
const MAX_OPENINGS: usize = 1024;

/// An interval, with the signals at its start.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Episode {
    pub reading: Reading,
    pub until: Time,
}

/// Counts maximal intervals, and describes the first few.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Episodes {
    pub count: u64,
    pub first: Vec<Episode>,
    /// The end of the latest interval.
    until: Option<Time>,
}

impl Episodes {
    /// Returns the start of the first episode.
    pub fn first_time(&self) -> Option<Time> {
        self.first.first().map(|episode| episode.reading.time)
    }

    /// Starts an episode, or extends the latest if it ends at `from`. At most `room` are described.
    fn add(&mut self, from: Time, until: Time, room: usize, read: impl FnOnce(Time) -> Reading) {
        if self.until.replace(until) != Some(from) {
            self.count += 1;
            if self.first.len() < room {
                let reading = read(from);
                self.first.push(Episode { reading, until });
            }
        } else if let Some(episode) = self.first.get_mut(self.count as usize - 1) {
            episode.until = until;
        }
    }
}

/// What a `when` check has found so far.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Findings {
    pub activations: u64,
    pub first_activation: Option<Time>,
    pub violations: Episodes,
    /// The intervals in which the check is unknown and not forgiven. The cool-down is not allowed
    /// for, since only the run's end fixes it.
    pub doubts: Episodes,
    /// How long the check was unknown, forgiven or not.
    pub unjudged: Time,
    /// A span over what was unknown, and forgiven by the warm-up or as starting up.
    pub forgiven: TimeSpan,
    /// Whether P and Q have ever been true together.
    pub ever_held: bool,
    /// The least robustness of Q where P is true and Q is known, with the instant at which it was
    /// first reached.
    pub least: Option<(Robustness, Reading)>,
    /// The end of the latest stretch in which P was true.
    active_until: Option<Time>,
}

/// The monitor of `when P assert Q`. A bare `assert` has a P that is always true.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct WhenMonitor {
    /// The three conditions: P, whether `P and Q` is starting up, and Q.
    wires: [Wire; 3],
    backlogs: [Backlog<RobustnessTrace>; 3],
    /// Whether the rules have a `when` clause.
    has_written_scope: bool,
    warmup: Time,
    pub shown: Shown,
    /// The signals where P turned true, for a verdict that takes longer than the history reaches.
    openings: VecDeque<Reading>,
    pub findings: Findings,
}

/// Memory that is reused from step to step, and means nothing between them.
#[derive(Clone, Debug, Default)]
pub(crate) struct WhenScratch {
    aligned: [RobustnessTrace; 3],
    /// P, and whether an unknown is forgiven.
    scopes: Trace<(Robustness, bool)>,
}

impl WhenMonitor {
    pub fn new(
        wires: [Wire; 3],
        has_written_scope: bool,
        warmup: Time,
        shown: Shown,
    ) -> WhenMonitor {
        WhenMonitor {
            wires,
            backlogs: Default::default(),
            has_written_scope,
            warmup,
            shown,
            openings: Default::default(),
            findings: Default::default(),
        }
    }

    pub fn judged_until(&self) -> Time {
        self.backlogs[0].from
    }

    pub fn step(
        &mut self,
        view: &View,
        history: &History,
        scratch: &mut WhenScratch,
    ) -> Result<(), UnlocatedError> {
        let from = self.judged_until();
        self.shown.receive(view, from);
        let scope_from = self.backlogs[0].reach;
        let next = self.wires.map(|wire| view.robustness_trace(wire));
        let until = self
            .backlogs
            .iter()
            .zip(next)
            .map(|(backlog, next)| backlog.reach_with(next))
            .min()
            .unwrap_or(from);
        let [scope, starting, assertion] = &mut scratch.aligned;
        let scope = self.backlogs[0].release(next[0], until, scope);
        let starting = self.backlogs[1].release(next[1], until, starting);
        let assertion = self.backlogs[2].release(next[2], until, assertion);

        scratch.scopes.clear();
        scope.zip_map(starting, &mut scratch.scopes, |&scope, &starting| {
            let scope = self.wires[0].read(scope);
            let is_forgiven = self.wires[1].read(starting).is_true()
                && !(self.has_written_scope && scope.is_true());
            (scope, is_forgiven)
        });
        let read = |time| match self.openings.iter().find(|opening| opening.time == time) {
            Some(opening) => opening.clone(),
            None => self.shown.read(history, time, view.chunk),
        };
        let traces = AlignedTraces {
            from,
            scopes: &scratch.scopes,
            wire: self.wires[2],
            assertion,
        };
        self.findings
            .judge(traces, self.warmup, view.chunk.limits.failures, read);

        self.keep_openings(scope_from, until, view, history);
        let limit = view.chunk.limits.intervals;
        if self
            .backlogs
            .iter()
            .any(|backlog| backlog.waiting() > limit)
        {
            Err(UnlocatedError::new(until, Cause::TooManyIntervals(limit)))
        } else {
            Ok(())
        }
    }

    /// Takes a snapshot at each new activation that cannot be judged yet, and drops those that have
    /// been judged.
    fn keep_openings(
        &mut self,
        scope_from: Time,
        judged_until: Time,
        view: &View,
        history: &History,
    ) {
        while self
            .openings
            .front()
            .is_some_and(|opening| opening.time < judged_until)
        {
            self.openings.pop_front();
        }

        let Backlog { held, reach, .. } = &self.backlogs[0];
        let unseen_from = scope_from.max(judged_until);
        let is_full = self.findings.violations.first.len() >= view.chunk.limits.failures;
        if unseen_from >= *reach || is_full {
            return;
        }
        for index in held.index_at(unseen_from - 1)..held.len() {
            if self.openings.len() >= MAX_OPENINGS {
                break;
            }
            let start = index
                .checked_sub(1)
                .map_or(unseen_from, |before| held.ends[before]);
            if start >= unseen_from && self.wires[0].read(held.values[index]).is_true() {
                self.openings
                    .push_back(self.shown.read(history, start, view.chunk));
            }
        }
    }
}

/// Returns true if no value is below the bound. It does not stop early, so that it is vectorised.
#[multiversion(targets("x86_64+avx2+bmi2"))]
fn none_is_below(wire: Wire, margins: &[Robustness], bound: Robustness) -> bool {
    !margins.iter().fold(false, |any, &robustness| {
        any | (wire.read(robustness) < bound)
    })
}

/// Returns how many of the ends come before `end`. It gallops, and so takes few steps whether the
/// answer is near or far.
#[inline]
fn count_before(ends: &[Time], end: Time) -> usize {
    let mut count = 1;
    while count < ends.len() && ends[count - 1] < end {
        count *= 4;
    }
    ends[..count.min(ends.len())].partition_point(|&other| other < end)
}

/// P and Q over the same stretch, which starts at `from`.
struct AlignedTraces<'a> {
    from: Time,
    /// P, and whether an unknown is forgiven.
    scopes: &'a Trace<(Robustness, bool)>,
    /// The wire through which `assertion` is read.
    wire: Wire,
    assertion: &'a RobustnessTrace,
}

impl Findings {
    /// Takes in the next stretch. `read` gives the signals at an instant that is to be described.
    fn judge(
        &mut self,
        traces: AlignedTraces,
        warmup: Time,
        room: usize,
        read: impl Fn(Time) -> Reading,
    ) {
        let AlignedTraces {
            from,
            scopes,
            wire,
            assertion,
        } = traces;
        let mut least = self.least.as_ref().map(|(robustness, _)| *robustness);
        let mut new_least_at = None;
        let mut start = from;
        let mut first = 0;
        for (end, &(scope, is_forgiven)) in scopes.iter() {
            let last = first + count_before(&assertion.ends[first..], end);
            let ends = &assertion.ends[first..=last];
            let margins = &assertion.values[first..=last];
            if scope.is_true() {
                self.first_activation.get_or_insert(start);
                if self.active_until.replace(end) != Some(start) {
                    self.activations += 1;
                }
            }

            let stays_above = |bound| none_is_below(wire, margins, bound);
            // Most of a run neither fails nor sets a new margin, and is skipped in one
            // vectorised sweep.
            let is_uneventful = scope.is_false()
                || (self.ever_held
                    && least
                        .max(Some(Robustness::graded(true, 0.0)))
                        .is_some_and(stays_above));
            if !is_uneventful {
                let mut from = start;
                for (&until, &robustness) in ends.iter().zip(margins) {
                    let until = until.min(end);
                    let robustness = wire.read(robustness);
                    if scope.is_true()
                        && !robustness.is_unknown()
                        && least.is_none_or(|least| robustness < least)
                    {
                        least = Some(robustness);
                        new_least_at = Some(from);
                    }
                    self.ever_held |= scope.is_true() && robustness.is_true();
                    let forgiven_until = if is_forgiven { until } else { warmup };
                    self.note(
                        from,
                        until,
                        scope.min(!robustness),
                        forgiven_until,
                        room,
                        &read,
                    );
                    from = until;
                }
            }
            start = end;
            first = if assertion.ends[last] == end {
                last + 1
            } else {
                last
            };
        }
        if let (Some(robustness), Some(time)) = (least, new_least_at) {
            self.least = Some((robustness, read(time)));
        }
    }

    /// Records a stretch that is violated or unknown.
    #[inline]
    fn note(
        &mut self,
        from: Time,
        until: Time,
        violated: Robustness,
        forgiven_until: Time,
        room: usize,
        read: impl Fn(Time) -> Reading,
    ) {
        if violated.is_true() {
            self.violations.add(from, until, room, read);
        } else if violated.is_unknown() {
            self.unjudged += until - from;
            self.forgiven
                .cover(TimeSpan::of(from, until.min(forgiven_until)));
            if until > forgiven_until {
                self.doubts
                    .add(from.max(forgiven_until), until, DESCRIBED, read);
            }
        }
    }
}

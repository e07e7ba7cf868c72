//! How an `on` check's instances have ended.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use invigil_ingest::Time;
use serde::{Deserialize, Serialize};

use super::instance::Instance;
use crate::engine::data::time_span::TimeSpan;
use crate::engine::input::chunk::Chunk;
use crate::engine::input::progress::Ending;
use crate::limits::DESCRIBED;

/// Why an instance failed, or could not be judged.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) enum Reason {
    /// This part came, and should not have.
    Came {
        part: usize,
    },
    NeverCame,
    /// The run ended before the step's time was over.
    StillOpen,
    /// This part was unknown.
    Unknown {
        part: usize,
    },
}

/// An instance that failed or could not be judged, as a report describes it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Case {
    pub instance: Instance,
    pub step: usize,
    pub reason: Reason,
    pub at: Time,
}

/// How near an instance came to a step's deadline. The nearest is the least.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct Slack {
    /// This is negative if the step failed.
    pub time_left: Time,
    pub triggered: Time,
    pub step: usize,
}

/// One instance's way through one step, as a tracer shows it.
#[derive(Clone, Copy, Debug)]
pub struct StepRecord {
    /// The instance's number. Together with `triggered`, it tells the instance from all others.
    pub number: u64,
    pub triggered: Time,
    pub step: usize,
    pub from: Time,
    /// When the step was decided.
    pub until: Time,
    pub outcome: StepOutcome,
}

/// How a step ended for an instance.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum StepOutcome {
    /// The instance goes on to any further step.
    Passed,
    /// The step's `unless` came first.
    Excused,
    Doubted,
    Failed,
}

/// The counts of an `on` check's instances, with the first failures and doubts.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct InstanceStats {
    warmup: Time,
    cooldown: Time,
    pub started: u64,
    pub first_trigger: Option<Time>,
    pub passed: u64,
    pub failed: u64,
    pub excused: u64,
    /// How many instances were inconclusive and not forgiven.
    pub doubted: u64,
    /// How many inconclusive instances the warm-up forgave.
    pub forgiven: u64,
    /// A span over the instances and the unknown triggers that the warm-up or starting up forgave.
    pub forgiven_at_the_start: TimeSpan,
    /// The triggers of inconclusive instances that may yet turn out to lie in the cool-down.
    recent_doubts: BinaryHeap<Reverse<Time>>,
    /// The first instant at which the trigger is unknown and not forgiven, the cool-down aside.
    pub unknown_trigger: Option<Time>,
    /// The failures with the earliest triggers.
    pub first_failures: Vec<Case>,
    pub first_doubts: Vec<Case>,
    least_slack: Option<Slack>,
    /// Whether an instance has failed in a way that no time measures.
    pub(super) has_unmeasured_failure: bool,
    /// The run lasts at least to this instant.
    last_instant: Time,
    is_unfinished: bool,
    /// How many failures are kept.
    described_failures: usize,
    /// A record of every step, which only a tracer keeps.
    #[serde(skip)]
    pub journal: Option<Vec<StepRecord>>,
}

impl InstanceStats {
    pub fn new(warmup: Time, cooldown: Time) -> InstanceStats {
        InstanceStats {
            warmup,
            cooldown,
            ..InstanceStats::default()
        }
    }

    /// Prepares for the frame that ends at `until`.
    pub(super) fn begin(&mut self, until: Time, chunk: &Chunk) {
        self.described_failures = chunk.limits.failures;
        self.last_instant = until - 1;
        self.is_unfinished = chunk.ending == Some(Ending::Unfinished);
        while self
            .recent_doubts
            .peek()
            .is_some_and(|&Reverse(triggered)| !self.in_cooldown(triggered))
        {
            self.recent_doubts.pop();
            self.doubted += 1;
        }
    }

    pub fn in_cooldown(&self, time: Time) -> bool {
        self.last_instant - time < self.cooldown
    }

    /// Returns the earliest instant after the warm-up that is doubtful.
    pub fn first_doubt(&self) -> Option<Time> {
        let first_instance = self
            .first_doubts
            .first()
            .map(|case| case.instance.triggered);
        [first_instance, self.unknown_trigger]
            .into_iter()
            .flatten()
            .min()
    }

    pub fn is_doubted(&self) -> bool {
        self.first_doubt()
            .is_some_and(|time| !self.in_cooldown(time))
    }

    /// Returns how many instances the warm-up and the cool-down forgive, if the run ends now.
    pub fn all_forgiven(&self) -> u64 {
        self.forgiven + self.recent_doubts.len() as u64
    }

    /// Returns the check's margin, if it has one.
    pub fn margin(&self) -> Option<Slack> {
        self.least_slack.filter(|_| !self.has_unmeasured_failure)
    }

    #[inline]
    pub(super) fn note_slack(&mut self, slack: Slack) {
        self.least_slack = Some(self.least_slack.map_or(slack, |least| least.min(slack)));
    }

    /// Returns true if the instance's failure stands, whatever the rest of the run holds.
    pub(super) fn is_certain(&self, instance: &Instance) -> bool {
        !(self.is_unfinished && instance.is_tentative)
    }

    /// Notes that the trigger is unknown from `from` up to `until`.
    pub(super) fn doubt_trigger(&mut self, from: Time, until: Time) {
        self.forgiven_at_the_start
            .cover(TimeSpan::of(from, until.min(self.warmup)));
        if until > self.warmup {
            let time = from.max(self.warmup);
            self.unknown_trigger = Some(self.unknown_trigger.map_or(time, |first| first.min(time)));
        }
    }

    /// Adds a step to the journal, if there is one.
    #[inline]
    pub(super) fn note(
        &mut self,
        instance: &Instance,
        step: usize,
        until: Time,
        outcome: StepOutcome,
    ) {
        if let Some(journal) = &mut self.journal {
            journal.push(StepRecord {
                number: instance.number,
                triggered: instance.triggered,
                step,
                from: instance.time,
                until,
                outcome,
            });
        }
    }

    pub(super) fn fail(&mut self, case: Case) {
        if !self.is_certain(&case.instance) {
            self.doubt(Case {
                reason: Reason::StillOpen,
                ..case
            });
            return;
        }
        self.note(&case.instance, case.step, case.at, StepOutcome::Failed);
        self.failed += 1;
        describe(&mut self.first_failures, case, self.described_failures);
    }

    pub(super) fn doubt(&mut self, case: Case) {
        self.note(&case.instance, case.step, case.at, StepOutcome::Doubted);
        let triggered = case.instance.triggered;
        if triggered < self.warmup {
            let until = case.at.max(triggered).saturating_add(1);
            self.forgiven_at_the_start
                .cover(TimeSpan::of(triggered, until));
            self.forgiven += 1;
            return;
        }
        if self.in_cooldown(triggered) {
            self.recent_doubts.push(Reverse(triggered));
        } else {
            self.doubted += 1;
        }
        describe(&mut self.first_doubts, case, DESCRIBED);
    }
}

/// Inserts a finding in the order of the triggers, and keeps only the first `room`.
fn describe(cases: &mut Vec<Case>, case: Case, room: usize) {
    let place = cases.partition_point(|other| other.instance.number < case.instance.number);
    if place < room {
        cases.insert(place, case);
        cases.truncate(room);
    }
}

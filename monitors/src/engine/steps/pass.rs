//! Runs one step of an `on` check over a frame, instant by instant.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use invigil_ingest::Time;

use super::instance::{Instance, Moment, RELEASE, SUBJECT, VETO, deciding_part};
use super::own;
use super::pool::{Handle, Waiting};
use super::stage::{PartKind, Stage};
use super::stats::{Case, InstanceStats, Reason, Slack, StepOutcome};
use crate::engine::data::error::{EvaluationError, UnlocatedError, clash_at};
use crate::engine::data::term::Term;
use crate::engine::input::chunk::{Chunk, Record};
use crate::engine::input::progress::Ending;
use crate::engine::wiring::record_buffer::Frame;
use crate::model::StepKind;
use crate::model::formula::FOREVER;
use crate::values::robustness::Robustness;

/// Takes the instances that reach a stage in the frame, and returns those that it has matched.
pub(super) fn run(
    stage: &mut Stage,
    frame: &Frame,
    chunk: &Chunk,
    arrivals: Vec<Instance>,
    stats: &mut InstanceStats,
) -> Result<Vec<Instance>, EvaluationError> {
    let mut pass = Pass {
        stage,
        frame,
        chunk,
        stats,
        alarms: BinaryHeap::new(),
        steady_until: frame.from,
        is_lost: false,
        matched: Vec::new(),
    };
    pass.run(arrivals)?;
    Ok(pass.matched)
}

/// One pass of a stage over one frame.
///
/// The pass jumps from one instant at which something can happen to the next: an arrival, a record,
/// a deadline, an alarm or a change of a watched input. At each, it notes in the pool which parts
/// have come, and then decides the instances that are due.
struct Pass<'a> {
    stage: &'a mut Stage,
    frame: &'a Frame<'a>,
    chunk: &'a Chunk<'a>,
    stats: &'a mut InstanceStats,
    /// The alarms that have not gone off, with the earliest on top.
    alarms: BinaryHeap<Reverse<Alarm>>,
    /// No watched input changes before this, and nor does `is_lost`.
    steady_until: Time,
    is_lost: bool,
    /// The instances that go on to the next step.
    matched: Vec<Instance>,
}

/// The instant at which a sliced part stops being false for one instance. Alarms are ordered by
/// time.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Alarm {
    time: Time,
    handle: Handle,
    role: usize,
    robustness: Robustness,
}

impl Pass<'_> {
    fn run(&mut self, arrivals: Vec<Instance>) -> Result<(), EvaluationError> {
        if self.frame.from < self.frame.until && self.stage.has_sliced_part() {
            let handles: Vec<Handle> = self.stage.pool.iter().map(|(handle, _)| handle).collect();
            for handle in handles {
                self.set_alarms(handle, self.frame.from)?;
            }
        }

        let mut arrivals = arrivals.into_iter();
        let mut records = self.frame.records;
        loop {
            while records
                .first()
                .is_some_and(|record| !self.stage.listens_to(record))
            {
                records = &records[1..];
            }

            if self.stage.is_overdue && self.stage.pool.len() == 0 {
                let next = arrivals
                    .as_slice()
                    .first()
                    .map_or(FOREVER, |instance| instance.time);
                records = &records[records.partition_point(|record| record.time < next)..];
            }

            // Go to the next instant at which anything can happen.
            let mut now = arrivals
                .as_slice()
                .first()
                .map_or(FOREVER, |instance| instance.time);
            if let Some((_, oldest)) = self.stage.pool.oldest() {
                now = now.min(self.stage.deadline(oldest)).min(self.steady_until);
                now = now.min(
                    self.alarms
                        .peek()
                        .map_or(FOREVER, |Reverse(alarm)| alarm.time),
                );
            }
            now = now.min(records.first().map_or(FOREVER, |record| record.time));
            if now >= self.frame.until {
                break;
            }

            let first_new = self.stage.pool.arrivals();
            loop {
                // An instance sees only the records after the last one that it matched.
                let record = records.first().filter(|record| record.time == now);
                let is_due = |instance: &Instance| {
                    instance.time == now
                        && record.is_none_or(|record| instance.after < record.order)
                };
                while arrivals.as_slice().first().is_some_and(is_due)
                    && let Some(instance) = arrivals.next()
                {
                    self.admit(instance)?;
                }
                let Some(record) = record else { break };
                self.offer(record)?;
                records = &records[1..];
            }
            self.judge_conditions(now, first_new)?;
            self.decide_instant(now)?;
        }

        if let Some(ending) = self.chunk.ending {
            self.decide_the_rest(ending)?;
        }
        Ok(())
    }

    #[inline]
    fn admit(&mut self, instance: Instance) -> Result<(), EvaluationError> {
        let now = instance.time;
        let handle = self.stage.pool.admit(instance);
        let mut is_sliced = false;
        for part in &mut self.stage.parts {
            match &mut part.kind {
                PartKind::Events(matchers) => {
                    for matcher in matchers {
                        matcher
                            .admit(handle, &self.stage.pool)
                            .map_err(EvaluationError::in_formula(part.formula))?;
                    }
                }
                PartKind::Sliced(_) => is_sliced = true,
                _ => {}
            }
        }
        if is_sliced {
            self.set_alarms(handle, now)
        } else {
            Ok(())
        }
    }

    /// Finds when each sliced part will stop being false for an instance.
    fn set_alarms(&mut self, handle: Handle, from: Time) -> Result<(), EvaluationError> {
        let Some(waiting) = self.stage.pool.get(handle) else {
            return Ok(());
        };
        let until = self
            .stage
            .deadline(waiting)
            .saturating_add(1)
            .min(self.frame.until);
        for part in &mut self.stage.parts {
            if let PartKind::Sliced(slices) = &mut part.kind {
                let found = slices
                    .search(&waiting.instance.captures, from, until, self.chunk)
                    .map_err(EvaluationError::in_formula(part.formula))?;
                for (time, robustness) in found.into_iter().flatten() {
                    let role = part.role;
                    self.alarms.push(Reverse(Alarm {
                        time,
                        handle,
                        role,
                        robustness,
                    }));
                }
            }
        }
        Ok(())
    }

    #[inline]
    fn offer(&mut self, record: &Record) -> Result<(), EvaluationError> {
        for part in &mut self.stage.parts {
            if self.stage.is_own
                && part.role == SUBJECT
                && let PartKind::Events(matchers) = &mut part.kind
            {
                own::offer(matchers, record, self.frame, &mut self.stage.pool)
                    .map_err(EvaluationError::in_formula(part.formula))?;
            } else if let PartKind::Events(matchers) = &mut part.kind {
                for matcher in matchers
                    .iter_mut()
                    .filter(|matcher| matcher.name == record.name)
                {
                    matcher
                        .offer(record, part.role, self.frame, &mut self.stage.pool)
                        .map_err(EvaluationError::in_formula(part.formula))?;
                }
            }
        }
        Ok(())
    }

    /// Evaluates the parts that are conditions. Instances that arrived before `first_new` have seen
    /// them already, unless they have changed.
    #[inline]
    fn judge_conditions(&mut self, now: Time, mut first_new: u64) -> Result<(), EvaluationError> {
        let frame = self.frame;
        let pool = &mut self.stage.pool;
        if now >= self.steady_until {
            let loss = frame.loss_at(now);
            self.is_lost = loss.is_lost;
            let changes = self
                .stage
                .watched
                .iter()
                .map(|&input| frame.inputs[input].held.next_change(now));
            self.steady_until = changes.fold(loss.until, Time::min);
            first_new = 0;
        }

        let moment = Moment::of_condition(now);
        while let Some(&Reverse(alarm)) = self.alarms.peek()
            && alarm.time <= now
        {
            self.alarms.pop();
            pool.note(alarm.handle, alarm.role, alarm.robustness, moment);
        }

        if first_new == pool.arrivals() {
            return Ok(());
        }
        for part in &self.stage.parts {
            let truth = |term: &Term, captures: &[_]| {
                term.truth(&frame.context(now, &[], captures))
                    .map_err(clash_at(now))
            };
            let noted = match &part.kind {
                PartKind::Events(_) if self.is_lost => {
                    pool.note_unknown(part.role, Moment::of_loss(now), |_| Ok(Robustness::UNKNOWN))
                }
                PartKind::Shared(term) => {
                    truth(term, &[]).and_then(|robustness| match robustness {
                        Robustness::TRUE => {
                            pool.note_from(0, part.role, moment, |_| Ok(robustness))
                        }
                        Robustness::UNKNOWN => {
                            pool.note_unknown(part.role, moment, |_| Ok(robustness))
                        }
                        _ => Ok(()),
                    })
                }
                PartKind::Bound(term) => pool.note_from(first_new, part.role, moment, |instance| {
                    truth(term, &instance.captures)
                }),
                _ => Ok(()),
            };
            noted.map_err(EvaluationError::in_formula(part.formula))?;
        }
        Ok(())
    }

    /// Decides the instances for which a part has come at this instant, or whose time is over.
    #[inline]
    fn decide_instant(&mut self, now: Time) -> Result<(), EvaluationError> {
        // In the order of their records, the matches need no sorting afterwards.
        self.stage.pool.touched.reverse();
        while let Some(handle) = self.stage.pool.touched.pop() {
            self.decide(handle, now)?;
        }
        while let Some((handle, oldest)) = self.stage.pool.oldest()
            && self.stage.deadline(oldest) <= now
        {
            self.decide(handle, now)?;
        }
        Ok(())
    }

    /// Decides the instances that still wait when the run ends.
    fn decide_the_rest(&mut self, ending: Ending) -> Result<(), EvaluationError> {
        let last = self.frame.until - 1;
        while let Some((handle, _)) = self.stage.pool.oldest() {
            if self.stage.is_overdue || (self.stage.limit == FOREVER && ending == Ending::Complete)
            {
                self.decide(handle, last)?;
            } else if let Some(Waiting { instance, .. }) = self.stage.pool.take(handle) {
                self.stats.doubt(Case {
                    instance,
                    step: self.stage.step,
                    reason: Reason::StillOpen,
                    at: last,
                });
            }
        }
        Ok(())
    }

    /// Ends the step for an instance to which a part has come, or whose time is over.
    #[inline]
    fn decide(&mut self, handle: Handle, now: Time) -> Result<(), EvaluationError> {
        let Some(Waiting {
            mut instance,
            surely,
            possibly,
            ..
        }) = self.stage.pool.take(handle)
        else {
            return Ok(());
        };
        let Stage {
            step,
            kind,
            is_last,
            ..
        } = *self.stage;
        if self.stage.is_overdue {
            let lateness = possibly[SUBJECT].time.min(now) - instance.time;
            self.note_slack(&instance, -lateness.max(1));
            return Ok(());
        }
        let fails = |part: Option<usize>| {
            if kind == StepKind::Forbid {
                part == Some(SUBJECT)
            } else {
                matches!(part, None | Some(VETO))
            }
        };
        let decider = deciding_part(surely);

        if possibly != surely {
            // Some part was unknown. The step is in doubt if that part, taken as true, would turn a
            // failure into a pass or a pass into a failure.
            let if_true = |part: usize| {
                let mut first = surely;
                first[part] = possibly[part];
                deciding_part(first)
            };
            if let Some(part) = [SUBJECT, VETO, RELEASE]
                .into_iter()
                .find(|&part| fails(if_true(part)) != fails(decider))
            {
                self.stats.doubt(Case {
                    instance,
                    step,
                    reason: Reason::Unknown { part },
                    at: possibly[part].time,
                });
                return Ok(());
            }
            if !is_last && possibly[SUBJECT] != surely[SUBJECT] && if_true(SUBJECT) == Some(SUBJECT)
            {
                instance.doubted_step = instance.doubted_step.or(Some(step as u32));
            }
            instance.is_tentative = true;
        }

        self.measure(&instance, decider, fails(decider), now);
        if fails(decider) {
            let reason = decider.map_or(Reason::NeverCame, |part| Reason::Came { part });
            self.stats.fail(Case {
                instance,
                step,
                reason,
                at: now,
            });
        } else if decider == Some(SUBJECT) && !is_last {
            self.stats.note(&instance, step, now, StepOutcome::Passed);
            self.pass_on(instance, surely[SUBJECT])
                .map_err(EvaluationError::in_formula(self.stage.parts[0].formula))?;
        } else {
            let is_excused = decider == Some(RELEASE) && kind != StepKind::Forbid;
            self.retire(instance, is_excused, now);
        }
        Ok(())
    }

    /// Notes how near to its deadline a step was decided.
    #[inline]
    fn measure(&mut self, instance: &Instance, decider: Option<usize>, fails: bool, now: Time) {
        let time_left = self.stage.limit - (now - instance.time);
        let is_timed = decider == Some(SUBJECT) && self.stage.has_deadline();
        match (fails, is_timed) {
            (false, true) => self.note_slack(instance, time_left),
            (false, false) => {}
            _ if !self.stats.is_certain(instance) => {}
            (true, true) => self.note_slack(instance, -time_left.max(1)),
            _ if decider.is_none() && self.stage.overdue.is_some() => {
                self.note_slack(instance, -1);
                self.stage.missed.push(Instance {
                    time: now,
                    ..instance.clone()
                });
            }
            _ => self.stats.has_unmeasured_failure = true,
        }
    }

    #[inline]
    fn note_slack(&mut self, instance: &Instance, time_left: Time) {
        self.stats.note_slack(Slack {
            time_left,
            triggered: instance.triggered,
            step: self.stage.step,
        });
    }

    /// Counts an instance that has not failed and has no further step to take.
    #[inline]
    fn retire(&mut self, instance: Instance, is_excused: bool, now: Time) {
        if let Some(step) = instance.doubted_step {
            self.stats.doubt(Case {
                instance,
                step: step as usize,
                reason: Reason::Unknown { part: SUBJECT },
                at: now,
            });
        } else if is_excused {
            self.stats
                .note(&instance, self.stage.step, now, StepOutcome::Excused);
            self.stats.excused += 1;
        } else {
            self.stats
                .note(&instance, self.stage.step, now, StepOutcome::Passed);
            self.stats.passed += 1;
        }
    }

    /// Captures what an instance has matched, and sends it to the next step.
    fn pass_on(&mut self, mut instance: Instance, moment: Moment) -> Result<(), UnlocatedError> {
        instance.time = moment.time;
        instance.after = moment.order().unwrap_or(instance.after);
        if !self.stage.binders.is_empty() {
            // A record of `topic` may also be there as one of `topic[0]`.
            let record = moment.order().and_then(|order| {
                let records = self.frame.records;
                let later = &records[records.partition_point(|record| record.order < order)..];
                later.iter().find(|record| self.stage.listens_to(record))
            });
            instance.bind(&self.stage.binders, record, self.frame)?;
        }
        self.matched.push(instance);
        Ok(())
    }
}

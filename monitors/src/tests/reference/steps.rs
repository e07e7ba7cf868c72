//! The reference for `on` checks. All instances take one step before any takes the next, and each
//! part is judged by a search of the whole run.

use super::own::Claims;
use super::{Expected, Match, Reading};
use crate::Verdict;
use crate::tests::ast::{Check, Condition, Leaves, Step, is_event};

/// The time left after a failure that no time measures. It leaves the check without a margin.
const UNMEASURED: f64 = f64::NEG_INFINITY;

/// When something came. A record has its index, a record lost in a gap -1, and a condition none.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Moment {
    pub time: i64,
    pub record: Option<i64>,
}

pub fn comes_before(first: Option<Moment>, second: Option<Moment>) -> bool {
    match (first, second) {
        (
            Some(Moment {
                time,
                record: Some(one),
            }),
            Some(Moment {
                time: later,
                record: Some(other),
            }),
        ) => (time, one) < (later, other),
        (Some(first), Some(second)) => first.time < second.time,
        (first, _) => first.is_some(),
    }
}

/// How one step ends for an instance.
#[derive(Clone, Copy, PartialEq)]
enum StepResult {
    Matched(Moment),
    Passed,
    Excused,
    Failed,
    StillOpen,
}

/// One instance, on its way through the steps.
pub struct Instance<'a> {
    /// The run, with the names that the instance has bound.
    pub reading: Reading<'a>,
    triggered: Moment,
    /// Where its present step begins.
    pub position: Moment,
    /// Whether a step might have matched earlier than it did.
    pub is_doubtful: bool,
    /// Its verdict once it has ended, which is `Verdict::None` if it is excused.
    verdict: Option<Verdict>,
    /// The least time that it has had to spare, in nanoseconds.
    time_left: f64,
}

impl Reading<'_> {
    /// Returns the moments at which instances start, and the instants at which that is unknown.
    fn triggers(&self, trigger: &Condition) -> (Vec<Moment>, Vec<i64>) {
        let mut triggers = Vec::new();
        let mut unknown = Vec::new();
        if is_event(trigger) {
            for (index, record) in self.run.records.iter().enumerate() {
                match self.matches(trigger, record) {
                    Some(true) => triggers.push(Moment {
                        time: record.time,
                        record: Some(index as i64),
                    }),
                    None => unknown.push(record.time),
                    Some(false) => {}
                }
            }
            unknown.extend((0..self.length).filter(|&time| self.is_lost(time)));
        } else {
            let truths = self.truths(trigger);
            let starting_up = self.starting_up(trigger);
            triggers.extend(
                self.interval_starts(trigger)
                    .into_iter()
                    .map(|time| Moment { time, record: None }),
            );
            unknown.extend((0..self.length).filter(|&time| {
                truths[time as usize].holds.is_none() && !starting_up[time as usize]
            }));
        }
        (triggers, unknown)
    }

    pub fn on(&self, check: &Check, trigger: &Condition, steps: &[Step]) -> Expected {
        let (triggers, unknown) = self.triggers(trigger);
        let mut instances: Vec<_> = triggers
            .into_iter()
            .map(|trigger| Instance::new(self, trigger))
            .collect();
        for (index, step) in steps.iter().enumerate() {
            // The oldest is the first to have reached this step, and then the first to be triggered.
            instances.sort_by_key(|own| {
                [own.position, own.triggered].map(|moment| (moment.time, moment.record))
            });
            let mut claims = Claims::default();
            for instance in instances.iter_mut().filter(|own| own.verdict.is_none()) {
                instance.take(step, index + 1 == steps.len(), &mut claims);
            }
        }

        let mut verdicts: Vec<_> = instances
            .iter()
            .map(|own| {
                (
                    own.triggered.time,
                    own.verdict.unwrap_or(own.unless_doubtful(Verdict::Pass)),
                )
            })
            .filter(|&(_, verdict)| verdict != Verdict::None)
            .collect();
        verdicts.retain(|&(time, verdict)| {
            verdict != Verdict::Inconclusive || !self.is_in_grace(check, time)
        });
        let failures = || {
            verdicts
                .iter()
                .filter(|(_, verdict)| *verdict == Verdict::Fail)
                .map(|&(time, _)| time)
        };
        let doubt = unknown
            .into_iter()
            .any(|time| !self.is_in_grace(check, time))
            .then_some(Verdict::Inconclusive);
        Expected {
            verdict: verdicts
                .iter()
                .map(|&(_, verdict)| verdict)
                .chain(doubt)
                .max()
                .unwrap_or(Verdict::None),
            activations: verdicts.len() as u64,
            violations: failures().count() as u64,
            first_violation: failures().min(),
            margin: instances
                .iter()
                .map(|own| own.time_left / 1e9)
                .reduce(f64::min),
        }
    }

    fn bind(&mut self, name: &'static str, moment: Moment) {
        self.names.push((
            name,
            moment.record.map_or(Match::Instant(moment.time), |index| {
                Match::Record(index as usize)
            }),
        ));
    }

    fn step(
        &self,
        step: &Step,
        subject: Option<Moment>,
        without: Option<Moment>,
        unless: Option<Moment>,
        deadline: Option<i64>,
    ) -> StepResult {
        let [without, unless] =
            [without, unless].map(|part| part.filter(|_| comes_before(part, subject)));
        let is_forbid = step.word == "forbid";
        match subject {
            _ if comes_before(without, unless) => StepResult::Failed,
            _ if unless.is_some() && is_forbid => StepResult::Passed,
            _ if unless.is_some() => StepResult::Excused,
            Some(_) if is_forbid => StepResult::Failed,
            Some(moment) => StepResult::Matched(moment),
            None if deadline.is_some_and(|deadline| deadline >= self.length) => {
                StepResult::StillOpen
            }
            None if is_forbid => StepResult::Passed,
            None => StepResult::Failed,
        }
    }
}

impl<'a> Instance<'a> {
    fn new(reading: &Reading<'a>, trigger: Moment) -> Instance<'a> {
        let mut reading = reading.clone();
        reading.bind("x", trigger);
        Instance {
            reading,
            triggered: trigger,
            position: trigger,
            is_doubtful: false,
            verdict: None,
            time_left: f64::INFINITY,
        }
    }

    fn unless_doubtful(&self, verdict: Verdict) -> Verdict {
        if self.is_doubtful {
            Verdict::Inconclusive
        } else {
            verdict
        }
    }

    /// Returns when the subject, the `without` and the `unless` surely came, and when they possibly
    /// did.
    fn parts(
        &self,
        step: &Step,
        deadline: Option<i64>,
        claims: &Claims,
    ) -> [[Option<Moment>; 3]; 2] {
        let first = |part: Option<&Condition>, claims: &Claims| {
            let span = (self.position.time, deadline);
            [false, true]
                .map(|unknowns_are_true| self.first(part?, step, span, claims, unknowns_are_true))
        };
        let none = Claims::default();
        let without = first(step.without.as_ref(), &none);
        let unless = first(step.unless.as_ref(), &none);
        let claims = if step.is_own {
            claims.until(self.reading.run, [without[0], unless[0]])
        } else {
            none
        };
        let subject = first(Some(&step.subject), &claims);
        [0, 1].map(|way| [subject[way], without[way], unless[way]])
    }

    /// Takes one step. `claims` has what older instances have taken in it.
    fn take(&mut self, step: &Step, is_last: bool, claims: &mut Claims) {
        let limit = if step.word == "assert" {
            Some(0)
        } else {
            step.limit
        };
        let deadline = limit.map(|limit| self.position.time + limit);
        let [surely, possibly] = self.parts(step, deadline, claims);
        if step.is_own {
            claims.add(self, &step.subject, deadline, surely, possibly);
        }

        let result = |unknowns_true_in: Option<usize>| {
            let first = |part| {
                if unknowns_true_in == Some(part) {
                    possibly[part]
                } else {
                    surely[part]
                }
            };
            self.reading
                .step(step, first(0), first(1), first(2), deadline)
        };
        let known = result(None);
        let fails = |result| result == StepResult::Failed;
        if (0..3).any(|part| fails(result(Some(part))) != fails(known)) {
            self.verdict = Some(Verdict::Inconclusive);
            return;
        }
        self.is_doubtful |= !is_last && result(Some(0)) != known;
        self.time_left = self.time_left.min(self.time_left_in(step, known, surely));
        match known {
            StepResult::Failed => self.verdict = Some(Verdict::Fail),
            StepResult::StillOpen => self.verdict = Some(Verdict::Inconclusive),
            StepResult::Excused => self.verdict = Some(self.unless_doubtful(Verdict::None)),
            StepResult::Passed => {}
            StepResult::Matched(moment) => {
                if let Some(name) = step.name {
                    self.reading.bind(name, moment);
                }
                self.position = Moment {
                    time: moment.time,
                    record: moment.record.or(self.position.record),
                };
            }
        }
    }

    /// Returns how near to its deadline a step ended, given when each of its parts came.
    fn time_left_in(&self, step: &Step, result: StepResult, came: [Option<Moment>; 3]) -> f64 {
        let [subject, without, _] = came;
        let Some(limit) = step.limit.filter(|&limit| limit > 0) else {
            return if result == StepResult::Failed {
                UNMEASURED
            } else {
                f64::INFINITY
            };
        };
        let deadline = self.position.time + limit;
        let is_followed =
            is_event(&step.subject) || !Leaves::of([&step.subject]).is_bound_over_time;
        match (result, subject) {
            (StepResult::Matched(moment), _) => (deadline - moment.time) as f64,
            (StepResult::Failed, Some(moment)) if step.word == "forbid" => {
                -(deadline - moment.time).max(1) as f64
            }
            (StepResult::Failed, None) if without.is_none() && is_followed => {
                let last = (deadline + 10 * limit).min(self.reading.length - 1);
                let span = (deadline, Some(last));
                let late = self.first(&step.subject, step, span, &Claims::default(), true);
                -(late.map_or(last, |moment| moment.time) - deadline).max(1) as f64
            }
            (StepResult::Failed, _) => UNMEASURED,
            _ => f64::INFINITY,
        }
    }

    /// Returns when a part first comes, from one instant to another or to the run's end.
    fn first(
        &self,
        part: &Condition,
        step: &Step,
        (from, to): (i64, Option<i64>),
        claims: &Claims,
        unknowns_are_true: bool,
    ) -> Option<Moment> {
        let reading = &self.reading;
        let mut instants = from..to.map_or(reading.length, |to| reading.length.min(to + 1));
        if step.word == "assert" || !is_event(part) {
            let truths = reading.truths(part);
            return instants
                .find(|&time| truths[time as usize].holds.unwrap_or(unknowns_are_true))
                .map(|time| Moment { time, record: None });
        }
        instants.find_map(|time| {
            let records = reading.run.records.iter().zip(0..);
            let found = records
                .filter(|&(record, index)| {
                    record.time == time && Some(index) > self.position.record
                })
                .find(|&(record, index)| {
                    let gets_it = claims.leave(index, reading.matches(part, record));
                    gets_it.unwrap_or(unknowns_are_true)
                })
                .map(|(_, index)| index);
            // A lost record might have come first in its instant, but beside one that is known that
            // changes nothing.
            found
                .or((unknowns_are_true && reading.is_lost(time)).then_some(-1))
                .map(|index| Moment {
                    time,
                    record: Some(index),
                })
        })
    }
}

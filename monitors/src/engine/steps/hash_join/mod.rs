//! A fast path for the commonest `on` checks. Each of their steps expects a record with the same
//! keys as the trigger, and nearly always gets it.
//!
//! Each step is one hash join, of the requests that reach it in a frame with the frame's records.
//! Only the requests that are left over become instances. `form` recognises such checks.

mod form;
mod table;

use invigil_ingest::{EventId, Time};

use self::form::{Form, Listener, StepForm};
use self::table::{Key, Request, Table};
use super::instance::{Instance, Moment};
use super::pool::Handle;
use super::stage::Stage;
use super::stats::{InstanceStats, Slack};
use super::trigger::Trigger;
use crate::engine::data::term::robustness_of;
use crate::engine::input::chunk::Record;
use crate::engine::wiring::record_buffer::Frame;
use crate::values::robustness::Robustness;

/// The join looks at each waiting instance, so past this many for each record the stages' own
/// indexes are quicker.
const MOST_WAITING_FOR_A_RECORD: usize = 4;

/// Passes each instance that the frame's records answer to its end. Returns, for each stage, the
/// instances that reach it and are not answered there. The records are then used up.
///
/// Returns `None`, with nothing changed, for another form of check, or for a frame with anything
/// unknown or wrong in it.
pub(super) fn follow_records(
    trigger: &Trigger,
    stages: &mut [Stage],
    frame: &Frame,
    stats: &mut InstanceStats,
) -> Option<Vec<Vec<Instance>>> {
    let waiting: usize = stages.iter().map(|stage| stage.pool.len()).sum();
    let loss = (!frame.records.is_empty()).then(|| frame.loss_at(frame.from))?;
    if waiting > MOST_WAITING_FOR_A_RECORD * frame.records.len()
        || loss.is_lost
        || loss.until < frame.until
        || stats.journal.is_some()
    {
        return None;
    }
    let form = Form::of(trigger, stages)?;
    let triggers = find_triggers(&form, frame)?;
    let mut join = Join {
        trigger,
        frame,
        first_number: stats.started,
        triggers: &triggers,
        waiting: Vec::with_capacity(waiting),
    };

    let moves = triggers.iter().zip(0..);
    let mut moves: Vec<_> = moves
        .map(|(&place, origin)| Move { origin, place })
        .collect();
    let mut outcomes = Vec::new();
    for (stage, step) in stages.iter().zip(&form.steps) {
        outcomes.push(join.take_step(stage, step, &mut moves)?);
    }

    // Nothing can fail from here on, so the state may change.
    let first_trigger = triggers.first().map(|&place| join.record(place).time);
    stats.first_trigger = stats.first_trigger.or(first_trigger);
    stats.started += triggers.len() as u64;
    stats.passed += moves.len() as u64;
    let settle = |(stage, outcome): (&mut Stage, Outcome)| {
        if let Some(slack) = outcome.least_slack.filter(|_| stage.has_deadline()) {
            stats.note_slack(slack);
        }
        for handle in outcome.answered {
            stage.pool.take(handle);
        }
        outcome.arrivals
    };
    Some(stages.iter_mut().zip(outcomes).map(settle).collect())
}

/// Returns the places of the frame's records that trigger the check.
fn find_triggers(form: &Form, frame: &Frame) -> Option<Vec<u32>> {
    let mut places = places_of(frame.records, |name| name == form.trigger);
    if form.filter.is_some() {
        for place in std::mem::take(&mut places) {
            let record = &frame.records[place as usize];
            let context = frame.context(record.time, &record.fields, &[]);
            if holds(robustness_of(form.filter, &context).ok()?)? {
                places.push(place);
            }
        }
    }
    Some(places)
}

/// Returns the places of the records of some events. Events come in no set order, so the loop has
/// no branch.
#[inline(always)]
fn places_of(records: &[Record], is_wanted: impl Fn(EventId) -> bool) -> Vec<u32> {
    let mut places = vec![0; records.len()];
    let mut count = 0;
    for (record, place) in records.iter().zip(0..) {
        places[count] = place;
        count += usize::from(is_wanted(record.name));
    }
    places.truncate(count);
    places
}

/// Returns the truth of a filter, or `None` if it is unknown.
#[inline(always)]
fn holds(robustness: Robustness) -> Option<bool> {
    (!robustness.is_unknown()).then(|| robustness.is_true())
}

/// A record has brought a trigger or an instance to a step.
#[derive(Clone, Copy)]
struct Move {
    /// The index of what has moved, among a join's triggers and then its waiting instances.
    origin: u32,
    /// The record's place in the frame.
    place: u32,
}

/// What a frame has done to a step.
struct Outcome {
    /// The instances that were waiting, and have been answered.
    answered: Vec<Handle>,
    /// The instances that have come, and have not been answered.
    arrivals: Vec<Instance>,
    least_slack: Option<Slack>,
}

/// The joins of one frame. Its methods return `None` where the stages must judge the frame.
struct Join<'a> {
    trigger: &'a Trigger,
    frame: &'a Frame<'a>,
    /// The number that the first trigger's instance has.
    first_number: u64,
    /// The places of the records that trigger the check.
    triggers: &'a [u32],
    /// The instances that were waiting in the steps so far.
    waiting: Vec<&'a Instance>,
}

impl<'a> Join<'a> {
    #[inline(always)]
    fn record(&self, place: u32) -> &'a Record {
        &self.frame.records[place as usize]
    }

    /// Joins one step, and replaces the moves into it by the moves out of it. Both are in order.
    fn take_step(
        &mut self,
        stage: &'a Stage,
        step: &'a StepForm,
        moves: &mut Vec<Move>,
    ) -> Option<Outcome> {
        let mut requests = Vec::with_capacity(stage.pool.len() + moves.len());
        let mut handles = Vec::with_capacity(stage.pool.len());
        for (handle, waiting) in stage.pool.iter() {
            let instance = &waiting.instance;
            if waiting.possibly != [Moment::NEVER; 3] || instance.doubted_step.is_some() {
                return None;
            }
            let origin = (self.triggers.len() + self.waiting.len()) as u32;
            self.waiting.push(instance);
            handles.push(handle);
            requests.push(Request::new(
                self.key(origin, step),
                instance.time,
                0,
                origin,
            ));
        }
        requests.extend(moves.iter().map(|&Move { origin, place }| {
            let time = self.record(place).time;
            Request::new(self.key(origin, step), time, place + 1, origin)
        }));

        let mut table = Table::new(requests)?;
        let entered = std::mem::take(moves);
        let least = self.offer_records(step, &mut table, moves)?;

        let (old, new) = table.requests().split_at(handles.len());
        let answered = handles.into_iter().zip(old);
        let answered = answered.filter_map(|(handle, own)| own.is_answered.then_some(handle));
        let open = entered.into_iter().zip(new);
        let open = open.filter(|(_, request)| !request.is_answered);
        Some(Outcome {
            least_slack: least.map(|(time_left, triggered)| Slack {
                time_left,
                triggered,
                step: stage.step,
            }),
            answered: answered.collect(),
            arrivals: open
                .map(|(entered, _)| self.instance(entered))
                .collect::<Option<_>>()?,
        })
    }

    #[inline(always)]
    fn key(&self, origin: u32, step: &'a StepForm) -> Key<'a> {
        match self.triggers.get(origin as usize) {
            Some(&place) => Key {
                values: &self.record(place).fields,
                places: &step.trigger_fields,
            },
            None => Key {
                values: &self.waiting[origin as usize - self.triggers.len()].captures,
                places: &step.captures,
            },
        }
    }

    /// Answers a step's requests with the frame's records, and appends a move for each. Returns the
    /// least time that was left for one, with when that one was triggered.
    fn offer_records(
        &self,
        step: &StepForm,
        table: &mut Table,
        moves: &mut Vec<Move>,
    ) -> Option<Option<(Time, Time)>> {
        let mut least = (Time::MAX, Time::MAX);
        let names = step.interruptions.iter().map(|other| other.matcher.name);
        let is_heard = |name| {
            let is_answer = name == step.answer.matcher.name;
            names
                .clone()
                .fold(is_answer, |any, own| any | (own == name))
        };
        for place in places_of(self.frame.records, is_heard) {
            let record = self.record(place);
            let earliest = record.time.saturating_sub(step.limit);
            let mut is_interrupted = false;
            for listener in &step.interruptions {
                if let Some(key) = self.key_for(listener, record)? {
                    table.answer(key, earliest, place, |_, _| is_interrupted = true)?;
                }
            }
            if is_interrupted {
                return None;
            }
            if let Some(key) = self.key_for(&step.answer, record)? {
                let pass_on = |origin, asked: Time| {
                    let time_left = step.limit - (record.time - asked);
                    if time_left <= least.0 {
                        least = least.min((time_left, self.triggered(origin)));
                    }
                    moves.push(Move { origin, place });
                };
                table.answer(key, earliest, place, pass_on)?;
            }
        }
        Some((!moves.is_empty()).then_some(least))
    }

    #[inline(always)]
    fn triggered(&self, origin: u32) -> Time {
        match self.triggers.get(origin as usize) {
            Some(&place) => self.record(place).time,
            None => self.waiting[origin as usize - self.triggers.len()].triggered,
        }
    }

    /// Returns the record's key, or `Some(None)` if it is not what the listener waits for.
    #[inline(always)]
    fn key_for<'k>(&self, listener: &'k Listener, record: &'k Record) -> Option<Option<Key<'k>>> {
        let matcher = listener.matcher;
        let context = || self.frame.context(record.time, &record.fields, &[]);
        let is_awaited = record.name == matcher.name
            && (matcher.common.is_empty() || holds(matcher.common_robustness(&context()).ok()?)?);
        Some(is_awaited.then_some(Key {
            values: &record.fields,
            places: &listener.fields,
        }))
    }

    /// Makes the instance that a move has brought to a step.
    fn instance(&self, Move { origin, place }: Move) -> Option<Instance> {
        let before = match self.triggers.get(origin as usize) {
            Some(&trigger) => {
                let number = self.first_number + u64::from(origin);
                let record = self.record(trigger);
                let made = self
                    .trigger
                    .instance(number, record.time, Some(record), self.frame);
                made.ok()?
            }
            None => self.waiting[origin as usize - self.triggers.len()].clone(),
        };
        Some(Instance {
            time: self.record(place).time,
            after: self.record(place).order,
            ..before
        })
    }
}

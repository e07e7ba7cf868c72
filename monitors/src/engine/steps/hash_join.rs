//! A fast path for the commonest `on` check, which expects a record with the same keys as its
//! trigger, and nearly always gets it.
//!
//! One hash join over a frame's records finds those pairs, so only the triggers that are left over
//! become instances.

use std::hash::{BuildHasher, Hasher};

use foldhash::fast::RandomState;
use invigil_ingest::{EventId, Time, Value};

use super::instance::{Binder, Instance};
use super::matcher::Matcher;
use super::stage::{PartKind, Stage};
use super::stats::InstanceStats;
use super::trigger::{Trigger, TriggerKind};
use crate::engine::data::term::{Term, robustness_of};
use crate::engine::wiring::record_buffer::Frame;
use crate::model::StepKind;
use crate::values::key::{hash_value, is_same_key};
use crate::values::robustness::Robustness;

/// The join looks at each waiting instance, so past this many for each record the stage's own index
/// is quicker.
const MOST_WAITING_FOR_A_RECORD: usize = 4;
/// The index that stands for no request or no record.
const END: u32 = u32::MAX;

/// Passes each instance that the frame's records answer, and returns the new instances that they do
/// not answer. The records are then used up.
///
/// Returns `None`, with nothing changed, for another form of check, or for a frame with anything
/// unknown or wrong in it.
pub(super) fn match_pairs(
    trigger: &Trigger,
    stages: &mut [Stage],
    frame: &Frame,
    stats: &mut InstanceStats,
) -> Option<Vec<Instance>> {
    let [stage] = stages else { return None };
    if frame.records.is_empty()
        || stage.pool.len() > MOST_WAITING_FOR_A_RECORD * frame.records.len()
        || stats.journal.is_some()
    {
        return None;
    }
    let form = Form::of(trigger, stage)?;

    // The waiting instances are inserted first. Then each record, in order, probes the table if it
    // is an answer and is inserted if it is a trigger.
    let mut join = Join::new(stage.pool.len() + frame.records.len());
    let mut handles = Vec::with_capacity(stage.pool.len());
    for (handle, waiting) in stage.pool.iter() {
        let key = Key {
            values: &waiting.instance.captures,
            places: &form.captures,
        };
        join.ask(key, waiting.instance.time, END)?;
        handles.push(handle);
    }
    for (place, record) in frame.records.iter().enumerate() {
        let values = &record.fields[..];
        let context = || frame.context(record.time, &record.fields, &[]);
        if record.name == form.answer.name
            && (form.answer.common.is_empty()
                || holds(form.answer.common_robustness(&context()).ok()?)?)
        {
            let key = Key {
                values,
                places: &form.answer_fields,
            };
            join.answer(key, record.time.saturating_sub(stage.limit))?;
        }
        if record.name == form.trigger
            && (form.filter.is_none() || holds(robustness_of(form.filter, &context()).ok()?)?)
        {
            let key = Key {
                values,
                places: &form.trigger_fields,
            };
            join.ask(key, record.time, place as u32)?;
        }
    }

    let (old, new) = join.requests.split_at(handles.len());
    let mut unanswered = Vec::new();
    for (request, number) in new
        .iter()
        .zip(stats.started..)
        .filter(|(request, _)| !request.is_answered)
    {
        let record = &frame.records[request.record as usize];
        unanswered.push(
            trigger
                .instance(number, record.time, Some(record), frame)
                .ok()?,
        );
    }

    // Nothing can fail from here on, so the state may change.
    stats.started += new.len() as u64;
    stats.first_trigger = stats
        .first_trigger
        .or(new.first().map(|request| request.time));
    stats.passed += (new.len() - unanswered.len()) as u64;
    let are_answered: Vec<bool> = old.iter().map(|request| request.is_answered).collect();
    for (handle, is_answered) in handles.into_iter().zip(are_answered) {
        if is_answered && stage.pool.take(handle).is_some() {
            stats.passed += 1;
        }
    }
    Some(unanswered)
}

/// Returns the truth of a filter, or `None` if it is unknown.
#[inline(always)]
fn holds(robustness: Robustness) -> Option<bool> {
    (!robustness.is_unknown()).then(|| robustness.is_true())
}

/// A check of the form `on @Trigger(filter) as t expect @Answer(a == t.a and b == t.b and …)`,
/// where the rest of the filter reads no bound name.
struct Form<'a> {
    trigger: EventId,
    filter: Option<&'a Term>,
    answer: &'a Matcher,
    /// The slots of the key's parts in the trigger's record.
    trigger_fields: Vec<usize>,
    /// The slots of the same parts in an instance.
    captures: Vec<usize>,
    /// The slots of the same parts in the answer's record.
    answer_fields: Vec<usize>,
}

impl<'a> Form<'a> {
    /// Returns `None` if the check has another form.
    fn of(trigger: &'a Trigger, stage: &'a Stage) -> Option<Form<'a>> {
        let TriggerKind::Events(triggers) = &trigger.kind else {
            return None;
        };
        let [part] = &stage.parts[..] else {
            return None;
        };
        let PartKind::Events(answers) = &part.kind else {
            return None;
        };
        let ([(name, filter)], [answer], StepKind::Expect) =
            (&triggers[..], &answers[..], stage.kind)
        else {
            return None;
        };

        let mut trigger_fields = Vec::new();
        let mut captures = Vec::new();
        let mut answer_fields = Vec::new();
        for key in &answer.keys {
            let &[Term::Field(field), Term::Capture(capture)] = key else {
                return None;
            };
            let (_, Binder::Field(fields)) =
                trigger.binders.iter().find(|(slot, _)| *slot == capture)?
            else {
                return None;
            };
            trigger_fields.push(fields.first()?.1);
            captures.push(capture);
            answer_fields.push(field);
        }

        // A value that is computed may be an error, which an instance that is never made would
        // hide.
        let binds_fields = trigger
            .binders
            .iter()
            .all(|(_, binder)| matches!(binder, Binder::Field(_)));
        let reads_only_keys =
            answer.filter.as_ref().map_or(0, Term::captures_read) == captures.len();
        // `text_parts` has a bit for each part of the key.
        if !binds_fields || !reads_only_keys || captures.len() >= 64 {
            return None;
        }
        Some(Form {
            trigger: *name,
            filter: filter.as_ref(),
            answer,
            trigger_fields,
            captures,
            answer_fields,
        })
    }
}

/// The values in some slots of a record or an instance.
#[derive(Clone, Copy)]
struct Key<'a> {
    values: &'a [Option<Value>],
    places: &'a [usize],
}

/// A trigger that waits for an answer.
struct Request<'a> {
    key: Key<'a>,
    hash: u64,
    time: Time,
    /// The index of the trigger's record in the frame.
    record: u32,
    /// The index of the open request before this one in its chain.
    earlier: u32,
    is_answered: bool,
}

/// A chained hash table of requests. Its methods return `None` for a key that is unknown or has
/// other types than the rest.
struct Join<'a> {
    requests: Vec<Request<'a>>,
    /// The latest open request of each chain, by the low bits of its hash.
    chains: Vec<u32>,
    hasher: RandomState,
    /// A bit for each part of the key that is text. All keys must agree, as text cannot be compared
    /// with a number.
    text_parts: Option<u64>,
}

impl<'a> Join<'a> {
    fn new(most_questions: usize) -> Join<'a> {
        let requests = Vec::with_capacity(most_questions);
        // With most chains empty, a look-up seldom takes a turn that was not foreseen.
        let chains = vec![END; 4 * most_questions.next_power_of_two()];
        Join {
            requests,
            chains,
            hasher: RandomState::default(),
            text_parts: None,
        }
    }

    /// Returns the key's hash and the index of its chain.
    #[inline(always)]
    fn locate(&mut self, key: Key) -> Option<(u64, usize)> {
        let mut hasher = self.hasher.build_hasher();
        let mut text_parts = 0;
        for &place in key.places {
            let value = key.values[place]
                .as_ref()
                .filter(|value| !value.is_unknown())?;
            text_parts = text_parts << 1 | u64::from(matches!(value, Value::Text(_)));
            hash_value(value, &mut hasher);
        }
        let hash = hasher.finish();
        (*self.text_parts.get_or_insert(text_parts) == text_parts)
            .then_some((hash, hash as usize & (self.chains.len() - 1)))
    }

    #[inline(always)]
    fn ask(&mut self, key: Key<'a>, time: Time, record: u32) -> Option<()> {
        let (hash, chain) = self.locate(key)?;
        let earlier = std::mem::replace(&mut self.chains[chain], self.requests.len() as u32);
        self.requests.push(Request {
            key,
            hash,
            time,
            record,
            earlier,
            is_answered: false,
        });
        Some(())
    }

    /// Marks the open requests that have this key as answered. Those from before `earliest` have
    /// waited too long.
    #[inline(always)]
    fn answer(&mut self, key: Key, earliest: Time) -> Option<()> {
        let (hash, chain) = self.locate(key)?;
        let mut place = self.chains[chain];
        let mut later = END;
        while let Some(request) = self
            .requests
            .get_mut(place as usize)
            .filter(|request| request.time >= earliest)
        {
            let mut parts = request.key.places.iter().zip(key.places);
            request.is_answered = request.hash == hash
                && parts.all(|(&asked, &given)| {
                    is_same_key(&request.key.values[asked], &key.values[given])
                });
            let earlier = request.earlier;
            // An answered request is unlinked from its chain.
            if !request.is_answered {
                later = place;
            } else if let Some(later) = self.requests.get_mut(later as usize) {
                later.earlier = earlier;
            } else {
                self.chains[chain] = earlier;
            }
            place = earlier;
        }
        Some(())
    }
}

//! Finds the waiting instances that a record matches, through an index on the filter's equalities.

use std::collections::hash_map::Entry;
use std::hash::{BuildHasher, Hasher};

use foldhash::HashMap;
use invigil_ingest::{EventId, Value};
use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

use super::instance::{Instance, Moment};
use super::ordered_index::{Alternative, Candidates, OrderedIndex};
use super::pool::{Handle, Pool, SLACK};
use crate::engine::data::error::{UnlocatedError, clash_at};
use crate::engine::data::term::{Context, Term, robustness_of};
use crate::engine::input::chunk::Record;
use crate::engine::wiring::record_buffer::Frame;
use crate::values::arithmetic::TypeClash;
use crate::values::key::{KeyTypes, hash_value};
use crate::values::robustness::Robustness;

/// Once a record has been judged in vain for more instances than this, the ordered index is worth
/// its cost.
const FEW_MISSES: usize = if cfg!(test) { 0 } else { 16 };
/// More instances of one key than this are not copied out for `expect own`.
const CROWDED_BUCKET: usize = if cfg!(test) { 2 } else { 256 };

/// One event pattern in a step, with the indexes of the instances that wait for it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Matcher {
    pub name: EventId,
    pub filter: Option<Term>,
    /// The filter's conjuncts that read no bound name, and so are the same for every instance.
    pub common: Vec<Term>,
    /// The filter's equalities between the record and the instance. Each has the record's side
    /// first.
    pub keys: Vec<[Term; 2]>,
    /// The ways in which the filter can hold, if they tell instances apart that `keys` do not.
    pub alternatives: Vec<Alternative>,
    /// The hash index, which is made afresh from the pool when it is missing.
    #[serde(skip)]
    pub index: Option<Index>,
    /// The ordered index, which is made only when `index` leaves too many instances to judge.
    #[serde(skip)]
    pub ordered_index: Option<Box<OrderedIndex>>,
}

/// The waiting instances, by their side of the filter's equalities.
#[derive(Clone, Debug, Default)]
pub(crate) struct Index {
    /// The instances, by the hash of their key. The whole filter is evaluated on each, so a
    /// collision costs only time.
    buckets: HashMap<u64, SmallVec<[Handle; 1]>>,
    /// Instances whose key is unknown, and that have not yet seen a record that might have matched.
    keyless: Vec<Handle>,
    /// How many handles the index has, including those of instances that have left.
    size: usize,
    types: KeyTypes,
}

const RECORD_SIDE: usize = 0;
const INSTANCE_SIDE: usize = 1;

/// Returns the hash of one side of the equalities, or `None` if some part of it is unknown.
#[inline(always)]
fn hash_key(
    keys: &[[Term; 2]],
    side: usize,
    context: &Context,
    mut hasher: impl Hasher,
    mut inspect: impl FnMut(usize, &Value),
) -> Result<Option<u64>, UnlocatedError> {
    for (part, terms) in keys.iter().enumerate() {
        let computed;
        let value = if let Some(stored) = terms[side].stored_value(context) {
            stored
        } else {
            computed = terms[side].value(context).map_err(clash_at(context.time))?;
            &computed
        };
        if value.is_unknown() {
            return Ok(None);
        }
        inspect(part, value);
        hash_value(value, &mut hasher);
    }
    Ok(Some(hasher.finish()))
}

impl Index {
    #[inline]
    fn insert(
        &mut self,
        keys: &[[Term; 2]],
        handle: Handle,
        instance: &Instance,
    ) -> Result<(), UnlocatedError> {
        let context = Context {
            time: instance.time,
            captures: &instance.captures,
            ..Context::EMPTY
        };
        let hasher = self.buckets.hasher().build_hasher();
        let note_type = |part, value: &Value| self.types.add(part, value);
        match hash_key(keys, INSTANCE_SIDE, &context, hasher, note_type)? {
            Some(hash) => match self.buckets.entry(hash) {
                Entry::Vacant(bucket) => {
                    bucket.insert(SmallVec::from_buf([handle]));
                }
                Entry::Occupied(bucket) => bucket.into_mut().push(handle),
            },
            None => self.keyless.push(handle),
        }
        self.size += 1;
        Ok(())
    }

    fn of(keys: &[[Term; 2]], pool: &Pool) -> Result<Index, UnlocatedError> {
        let mut index = Index::default();
        for (handle, waiting) in pool.iter() {
            index.insert(keys, handle, &waiting.instance)?;
        }
        Ok(index)
    }

    /// Returns the hash of the record's key. If a part of it cannot be compared with some key in
    /// the index, `on_clash` gets both values.
    #[inline(always)]
    fn probe(
        &self,
        keys: &[[Term; 2]],
        context: &Context,
        mut on_clash: impl FnMut(&Value, &Value),
    ) -> Result<Option<u64>, UnlocatedError> {
        hash_key(
            keys,
            RECORD_SIDE,
            context,
            self.buckets.hasher().build_hasher(),
            |part, value| {
                if let Some(other) = self.types.clash(part, value) {
                    on_clash(value, other);
                }
            },
        )
    }

    /// Rebuilds the index and probes it again. This follows a type clash, which may have been with
    /// the key of an instance that has left.
    #[cold]
    fn probe_afresh(
        &mut self,
        keys: &[[Term; 2]],
        context: &Context,
        pool: &Pool,
    ) -> Result<Option<u64>, UnlocatedError> {
        *self = Index::of(keys, pool)?;
        let mut clash = None;
        let hash = self.probe(keys, context, |value, other| {
            clash = Some(TypeClash::Compared(value.clone(), other.clone()))
        })?;
        clash.map_or(Ok(hash), |clash| Err(clash_at(context.time)(clash.into())))
    }
}

impl Matcher {
    /// Adds a new instance to the indexes. An index that is mostly stale is dropped instead.
    #[inline]
    pub(super) fn admit(&mut self, handle: Handle, pool: &Pool) -> Result<(), UnlocatedError> {
        if let (Some(index), Some(waiting)) = (&mut self.ordered_index, pool.get(handle))
            && (index.is_stale(pool)
                || index
                    .insert(&self.alternatives, handle, &waiting.instance)
                    .is_err())
        {
            self.ordered_index = None;
        }
        self.index
            .take_if(|index| index.size > 2 * pool.len() + SLACK);
        match (&mut self.index, pool.get(handle)) {
            (Some(index), Some(waiting)) => index.insert(&self.keys, handle, &waiting.instance),
            _ => Ok(()),
        }
    }

    /// Evaluates the conjuncts that are the same for every instance.
    #[inline]
    pub(super) fn common_robustness(
        &self,
        context: &Context,
    ) -> Result<Robustness, UnlocatedError> {
        let mut robustness = Robustness::TRUE;
        for term in &self.common {
            robustness = robustness.min(robustness_of(Some(term), context)?);
            if robustness.is_false() {
                break;
            }
        }
        Ok(robustness)
    }

    /// Returns the instances whose key is the record's, in order of arrival, or `None` if any
    /// instance may match it.
    pub(super) fn candidates(
        &mut self,
        record: &Record,
        frame: &Frame,
        pool: &Pool,
    ) -> Result<Option<SmallVec<[Handle; 1]>>, UnlocatedError> {
        let context = frame.context(record.time, &record.fields, &[]);
        if self.common_robustness(&context)?.is_false() {
            return Ok(Some(SmallVec::new()));
        }
        if self.keys.is_empty() {
            return Ok(None);
        }

        let index = match &mut self.index {
            Some(index) => index,
            missing => missing.insert(Index::of(&self.keys, pool)?),
        };
        index.keyless.retain(|&handle| pool.get(handle).is_some());
        let mut has_clash = false;
        let hash = index.probe(&self.keys, &context, |_, _| has_clash = true)?;
        let Some(hash) = hash.filter(|_| !has_clash && index.keyless.is_empty()) else {
            return Ok(None);
        };
        let Some(bucket) = index.buckets.get_mut(&hash) else {
            return Ok(Some(SmallVec::new()));
        };
        // Each instance of a crowded key is soon the oldest of all, so the pool finds it sooner.
        if bucket.len() > CROWDED_BUCKET {
            return Ok(None);
        }
        let gone = bucket
            .iter()
            .take_while(|&&handle| pool.get(handle).is_none())
            .count();
        bucket.drain(..gone);
        Ok(Some(bucket.clone()))
    }

    /// Notes the record, as this part of the step, on each instance for which the filter is not
    /// false.
    #[inline]
    pub(super) fn offer(
        &mut self,
        record: &Record,
        part: usize,
        frame: &Frame,
        pool: &mut Pool,
    ) -> Result<(), UnlocatedError> {
        let context = frame.context(record.time, &record.fields, &[]);
        let moment = Moment::of_record(record);
        let common = self.common_robustness(&context)?;
        if common.is_false() {
            return Ok(());
        }
        let judge = |instance: &Instance| {
            robustness_of(
                self.filter.as_ref(),
                &Context {
                    captures: &instance.captures,
                    ..context
                },
            )
        };

        // The equalities that all alternatives share may still rule most instances out, so the hash
        // index is preferred if the filter may be unknown for all.
        if let Some(index) = &mut self.ordered_index
            && let Some(filter) = &self.filter
            && index.types_fit(filter, &context)
            && let Ok(candidates) = index.find(&self.alternatives, &context, part, pool)
            && (!candidates.may_be_unknown_for_all || self.keys.is_empty())
        {
            return note_candidates(candidates, part, moment, pool, judge);
        }

        let index = match &mut self.index {
            Some(index) => index,
            missing => missing.insert(Index::of(&self.keys, pool)?),
        };
        let mut has_clash = false;
        let mut hash = index.probe(&self.keys, &context, |_, _| has_clash = true)?;
        if has_clash {
            hash = index.probe_afresh(&self.keys, &context, pool)?;
        }
        if self.keys.is_empty() && !common.is_true() {
            hash = None;
        }
        let Some(hash) = hash else {
            return pool.note_unknown(part, moment, judge);
        };

        if !index.keyless.is_empty() {
            let kept = sweep(
                &mut index.keyless,
                part,
                moment,
                pool,
                Robustness::UNKNOWN,
                judge,
            )?;
            index.size -= index.keyless.drain(kept..).len();
        }
        if let Entry::Occupied(mut bucket) = index.buckets.entry(hash) {
            let kept = sweep(
                bucket.get_mut(),
                part,
                moment,
                pool,
                Robustness::TRUE,
                judge,
            )?;
            index.size -= bucket.get().len() - kept;
            if kept == 0 {
                bucket.remove();
            } else {
                bucket.get_mut().truncate(kept);
            }
            if kept > FEW_MISSES && !self.alternatives.is_empty() && self.ordered_index.is_none() {
                self.ordered_index = OrderedIndex::of(&self.alternatives, pool)
                    .ok()
                    .map(Box::new);
            }
        }
        Ok(())
    }
}

/// Judges a record for the instances that the ordered index has found.
fn note_candidates(
    candidates: Candidates,
    part: usize,
    moment: Moment,
    pool: &mut Pool,
    judge: impl Fn(&Instance) -> Result<Robustness, UnlocatedError>,
) -> Result<(), UnlocatedError> {
    for handle in candidates.handles {
        if let Some(waiting) = pool.get(handle) {
            pool.note(handle, part, judge(&waiting.instance)?, moment);
        }
    }
    if candidates.may_be_unknown_for_all {
        pool.note_unknown(part, moment, judge)
    } else {
        Ok(())
    }
}

/// Judges a record for some instances. Those whose result stays below `enough` are moved to the
/// front, and their number is returned.
#[inline]
fn sweep(
    handles: &mut [Handle],
    part: usize,
    moment: Moment,
    pool: &mut Pool,
    enough: Robustness,
    judge: impl Fn(&Instance) -> Result<Robustness, UnlocatedError>,
) -> Result<usize, UnlocatedError> {
    let mut kept = 0;
    for place in 0..handles.len() {
        let Some(waiting) = pool.get(handles[place]) else {
            continue;
        };
        let robustness = judge(&waiting.instance)?;
        pool.note(handles[place], part, robustness, moment);
        handles[kept] = handles[place];
        if robustness < enough {
            kept += 1;
        }
    }
    Ok(kept)
}

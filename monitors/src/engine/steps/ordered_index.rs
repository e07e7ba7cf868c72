//! Finds the instances that a record may match where the filter has alternatives or inequalities,
//! as in `id == c.id or id == -1` and `id >= c.id`. The whole filter is then evaluated on each, so
//! finding too many costs only time.

use std::cmp::Ordering;
use std::collections::BTreeMap;
use std::hash::{BuildHasher, Hasher};
use std::ops::Bound;

use foldhash::fast::RandomState;
use invigil_ingest::Value;
use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

use super::instance::{Instance, Moment};
use super::pool::{Handle, Pool, SLACK};
use crate::engine::data::term::{Context, Term};
use crate::engine::input::chunk::Slots;
use crate::values::key::{KeyTypes, hash_value};
use crate::values::robustness::Robustness;

/// With more combinations of types than this among the bound values, each instance is judged.
const MAX_EXAMPLES: usize = 64;

/// One way for a filter to hold. It needs all of these conditions, and perhaps more.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Alternative {
    /// The conditions that read no bound name.
    pub of_record: Vec<Term>,
    /// The conditions that read only bound names.
    pub of_instance: Vec<Term>,
    /// The equalities, each with the record's side first.
    pub equalities: Vec<[Term; 2]>,
    /// A value of the instance, on which the record sets limits.
    pub ordered_by: Option<Term>,
    /// The limits on that value. There is at most one on either side.
    pub limits: Vec<Limit>,
}

/// A bound that a record sets on an instance's value.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Limit {
    pub term: Term,
    pub is_upper: bool,
    pub is_inclusive: bool,
}

/// The waiting instances, in a B-tree for each alternative of the filter.
#[derive(Clone, Debug)]
pub(crate) struct OrderedIndex {
    trees: Vec<Tree>,
    /// How many instances the index has, including those that have left.
    size: usize,
    /// The bound values of one instance for each combination of types that there has been.
    examples: Vec<Slots>,
}

/// The instances for which a filter may not be false.
#[derive(Default)]
pub(super) struct Candidates {
    /// The instances, in order of arrival. The filter is true for no others.
    pub handles: Vec<Handle>,
    /// Whether the filter may be unknown for any other instance, because the record lacks
    /// something.
    pub may_be_unknown_for_all: bool,
}

/// The instances that one alternative may match.
#[derive(Clone, Debug, Default)]
struct Tree {
    /// The instances, by the hash of the equalities' values and then by the ordered value.
    entries: BTreeMap<(u64, Position), SmallVec<[Handle; 1]>>,
    /// Instances whose key is unknown, and that have not yet seen a record that might have matched.
    keyless: Vec<Handle>,
    /// The types of the key's parts. The ordered value comes after the equalities.
    types: KeyTypes,
    hasher: RandomState,
}

/// A place in the order of values. An instance has `First` if its alternative orders nothing.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Position {
    First,
    At(KnownValue),
    Last,
}

/// Any value but NaN. Numbers come before texts.
#[derive(Clone, Debug)]
struct KnownValue(Value);

/// Some value has a type that does not fit. Only judging each instance shows whether that is an
/// error.
pub(super) struct WrongType;

impl Ord for KnownValue {
    fn cmp(&self, other: &KnownValue) -> Ordering {
        let is_text = |value: &Value| matches!(value, Value::Text(_));
        self.0
            .order(&other.0)
            .unwrap_or_else(|| is_text(&self.0).cmp(&is_text(&other.0)))
    }
}

impl PartialOrd for KnownValue {
    fn partial_cmp(&self, other: &KnownValue) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for KnownValue {
    fn eq(&self, other: &KnownValue) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for KnownValue {}

impl Alternative {
    pub fn has_key(&self) -> bool {
        !self.equalities.is_empty() || self.ordered_by.is_some()
    }
}

impl OrderedIndex {
    pub(super) fn of(alternatives: &[Alternative], pool: &Pool) -> Result<OrderedIndex, WrongType> {
        let mut index = OrderedIndex {
            trees: vec![Tree::default(); alternatives.len()],
            size: 0,
            examples: Vec::new(),
        };
        for (handle, waiting) in pool.iter() {
            index.insert(alternatives, handle, &waiting.instance)?;
        }
        Ok(index)
    }

    /// Returns true if most of its instances have left.
    pub(super) fn is_stale(&self, pool: &Pool) -> bool {
        self.size > 2 * pool.len() + SLACK
    }

    pub(super) fn insert(
        &mut self,
        alternatives: &[Alternative],
        handle: Handle,
        instance: &Instance,
    ) -> Result<(), WrongType> {
        let context = Context {
            time: instance.time,
            captures: &instance.captures,
            ..Context::EMPTY
        };
        self.size += 1;
        let types = instance.captures.iter().map(type_of);
        let has_example = self
            .examples
            .iter()
            .any(|example| example.iter().map(type_of).eq(types.clone()));
        if !has_example {
            if self.examples.len() == MAX_EXAMPLES {
                return Err(WrongType);
            }
            self.examples.push(instance.captures.clone());
        }
        for (tree, alternative) in self.trees.iter_mut().zip(alternatives) {
            tree.insert(alternative, handle, &context)?;
        }
        Ok(())
    }

    /// Returns true if no part of the filter is a type clash for this record. The instances that a
    /// search leaves out must not hide one.
    pub(super) fn types_fit(&self, filter: &Term, context: &Context) -> bool {
        self.examples.iter().all(|captures| {
            !filter.may_clash(&Context {
                captures,
                ..*context
            })
        })
    }

    /// Returns the candidates for the record in `context`, which is offered as this part of the
    /// step.
    pub(super) fn find(
        &mut self,
        alternatives: &[Alternative],
        context: &Context,
        part: usize,
        pool: &Pool,
    ) -> Result<Candidates, WrongType> {
        let mut candidates = Candidates::default();
        for (tree, alternative) in self.trees.iter_mut().zip(alternatives) {
            tree.find(alternative, context, part, pool, &mut candidates)?;
        }
        candidates.handles.sort_unstable();
        candidates.handles.dedup();
        Ok(candidates)
    }
}

impl Tree {
    fn insert(
        &mut self,
        alternative: &Alternative,
        handle: Handle,
        context: &Context,
    ) -> Result<(), WrongType> {
        let robustness = robustness_of_all(&alternative.of_instance, context)?;
        if robustness.is_false() {
            return Ok(());
        }
        let equalities = alternative.equalities.iter().map(|[_, own]| own);
        let mut key = values(equalities.chain(&alternative.ordered_by), context)?;
        for (place, value) in key.iter().enumerate() {
            if !value.is_unknown() {
                self.types.add(place, value);
            }
        }

        if robustness.is_unknown() || key.iter().any(Value::is_unknown) {
            self.keyless.push(handle);
        } else {
            let hash = self.hash(&key[..alternative.equalities.len()]);
            let ordered = key.drain(alternative.equalities.len()..).next();
            let position = ordered.map_or(Position::First, |value| Position::At(KnownValue(value)));
            self.entries
                .entry((hash, position))
                .or_default()
                .push(handle);
        }
        Ok(())
    }

    fn find(
        &mut self,
        alternative: &Alternative,
        context: &Context,
        part: usize,
        pool: &Pool,
        candidates: &mut Candidates,
    ) -> Result<(), WrongType> {
        let robustness = robustness_of_all(&alternative.of_record, context)?;
        if robustness.is_false() {
            return Ok(());
        }
        let equals = values(alternative.equalities.iter().map(|[own, _]| own), context)?;
        let limits = values(alternative.limits.iter().map(|limit| &limit.term), context)?;
        let key = || {
            equals
                .iter()
                .enumerate()
                .chain(limits.iter().map(|value| (equals.len(), value)))
        };
        if key()
            .any(|(place, value)| !value.is_unknown() && self.types.clash(place, value).is_some())
        {
            return Err(WrongType);
        }
        if key().any(|(_, value)| value.is_unknown())
            || (robustness.is_unknown() && !alternative.has_key())
        {
            candidates.may_be_unknown_for_all = true;
            return Ok(());
        }

        self.keyless.retain(|&handle| {
            pool.get(handle)
                .is_some_and(|waiting| waiting.possibly[part] == Moment::NEVER)
        });
        candidates.handles.extend(&self.keyless);

        let hash = self.hash(&equals);
        let mut lower = Bound::Included((hash, Position::First));
        let mut upper = Bound::Included((hash, Position::Last));
        for (limit, value) in alternative.limits.iter().zip(limits) {
            let end = (hash, Position::At(KnownValue(value)));
            let bound = if limit.is_upper {
                &mut upper
            } else {
                &mut lower
            };
            *bound = if limit.is_inclusive {
                Bound::Included(end)
            } else {
                Bound::Excluded(end)
            };
        }
        // Instances that have left, or have had their match, are dropped as the search comes across
        // them.
        let emptied = self.entries.extract_if((lower, upper), |_, handles| {
            handles.retain(|handle| {
                pool.get(*handle)
                    .is_some_and(|waiting| waiting.surely[part] == Moment::NEVER)
            });
            candidates.handles.extend_from_slice(handles);
            handles.is_empty()
        });
        // The iterator is lazy, and does its work only as it is consumed.
        emptied.for_each(drop);
        Ok(())
    }

    fn hash(&self, values: &[Value]) -> u64 {
        let mut hasher = self.hasher.build_hasher();
        for value in values {
            hash_value(value, &mut hasher);
        }
        hasher.finish()
    }
}

/// Returns whether a value is text, or `None` if it is unknown.
fn type_of(value: &Option<Value>) -> Option<bool> {
    value
        .as_ref()
        .filter(|value| !value.is_unknown())
        .map(|value| matches!(value, Value::Text(_)))
}

fn values<'a>(
    terms: impl Iterator<Item = &'a Term>,
    context: &Context<'a>,
) -> Result<SmallVec<[Value; 2]>, WrongType> {
    terms
        .map(|term| Ok(term.value(context).map_err(|_| WrongType)?.into_owned()))
        .collect()
}

fn robustness_of_all(conditions: &[Term], context: &Context) -> Result<Robustness, WrongType> {
    let mut robustness = Robustness::TRUE;
    for condition in conditions {
        robustness = robustness.min(condition.truth(context).map_err(|_| WrongType)?);
        if robustness.is_false() {
            break;
        }
    }
    Ok(robustness)
}

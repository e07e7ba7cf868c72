//! The requests that reach one step of a hash join.

use std::hash::{BuildHasher, Hasher};

use foldhash::fast::RandomState;
use invigil_ingest::{Time, Value};

use crate::values::key::{hash_value, is_same_key};

/// The index that stands for no request.
const END: u32 = u32::MAX;
/// With most chains empty, a look-up seldom takes a turn that was not foreseen.
const CHAINS_FOR_A_REQUEST: usize = 8;

/// The values in some slots of a record or an instance.
#[derive(Clone, Copy)]
pub(super) struct Key<'a> {
    pub values: &'a [Option<Value>],
    pub places: &'a [usize],
}

/// An instance, or a trigger, that waits for an answer.
pub(super) struct Request<'a> {
    key: Key<'a>,
    time: Time,
    /// The place of the first record in the frame that may answer it.
    first_place: u32,
    /// What the request stands for, by its index in the join.
    origin: u32,
    /// The index of the next open request in its chain.
    later: u32,
    pub is_answered: bool,
}

impl<'a> Request<'a> {
    #[inline(always)]
    pub fn new(key: Key<'a>, time: Time, first_place: u32, origin: u32) -> Request<'a> {
        Request {
            key,
            time,
            first_place,
            origin,
            later: END,
            is_answered: false,
        }
    }
}

/// A chained hash table of requests. Its methods return `None` for a key that is unknown or has
/// other types than the rest.
pub(super) struct Table<'a> {
    requests: Vec<Request<'a>>,
    /// The earliest open request of each chain, by the low bits of its hash.
    chains: Vec<u32>,
    hasher: RandomState,
    /// A bit for each part of the key that is text. All keys must agree, as text cannot be compared
    /// with a number.
    text_parts: Option<u64>,
}

impl<'a> Table<'a> {
    /// Takes requests in the order in which they are made.
    pub fn new(mut requests: Vec<Request<'a>>) -> Option<Table<'a>> {
        let mut table = Table {
            requests: Vec::new(),
            chains: vec![END; CHAINS_FOR_A_REQUEST * requests.len().next_power_of_two()],
            hasher: RandomState::default(),
            text_parts: None,
        };
        for (index, request) in requests.iter_mut().enumerate().rev() {
            let chain = table.chain_of(request.key)?;
            request.later = std::mem::replace(&mut table.chains[chain], index as u32);
        }
        Some(Table { requests, ..table })
    }

    pub fn requests(&self) -> &[Request<'a>] {
        &self.requests
    }

    #[inline(always)]
    fn chain_of(&mut self, key: Key) -> Option<usize> {
        let mut hasher = self.hasher.build_hasher();
        let mut text_parts = 0;
        for &place in key.places {
            let value = key.values[place]
                .as_ref()
                .filter(|value| !value.is_unknown())?;
            text_parts = text_parts << 1 | u64::from(matches!(value, Value::Text(_)));
            hash_value(value, &mut hasher);
        }
        (*self.text_parts.get_or_insert(text_parts) == text_parts)
            .then(|| hasher.finish() as usize & (self.chains.len() - 1))
    }

    /// Answers the open requests that have this key with the record at `place`, and hands `take`
    /// their origins and times in order. Those from before `earliest` have waited too long.
    #[inline(always)]
    pub fn answer(
        &mut self,
        key: Key,
        earliest: Time,
        place: u32,
        mut take: impl FnMut(u32, Time),
    ) -> Option<()> {
        let chain = self.chain_of(key)?;
        let mut index = self.chains[chain];
        let mut earlier = END;
        while let Some(request) = self
            .requests
            .get_mut(index as usize)
            .filter(|request| request.first_place <= place)
        {
            let is_over = request.time < earliest;
            let mut parts = request.key.places.iter().zip(key.places);
            request.is_answered = !is_over
                && parts.all(|(&asked, &given)| {
                    is_same_key(&request.key.values[asked], &key.values[given])
                });
            if request.is_answered {
                take(request.origin, request.time);
            }

            // A request that no later record can answer is unlinked from its chain.
            let later = request.later;
            if !request.is_answered && !is_over {
                earlier = index;
            } else if let Some(earlier) = self.requests.get_mut(earlier as usize) {
                earlier.later = later;
            } else {
                self.chains[chain] = later;
            }
            index = later;
        }
        Some(())
    }
}

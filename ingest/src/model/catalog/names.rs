//! The interned names of a run, and their limits.

use indexmap::IndexSet;
use serde::{Deserialize, Serialize};

use crate::model::InputError;

/// The most names of signals, and of events, that one run may have.
pub(crate) const MAX_NAMES: usize = 1_000_000;
pub(crate) const MAX_NAME_BYTES: usize = 4096;

/// The interned names of either signals or events.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Names {
    pub all: IndexSet<Box<str>, foldhash::fast::RandomState>,
    /// Each name's rank, from 1, in the order in which the run has named them. It is 0 for a name
    /// that has only been asked for.
    pub ranks: Vec<u32>,
    /// How many names the run has had.
    pub seen: u32,
}

impl Names {
    #[inline]
    pub fn intern(&mut self, name: &str) -> usize {
        self.all.get_index_of(name).unwrap_or_else(|| {
            self.ranks.push(0);
            self.all.insert_full(name.into()).0
        })
    }

    /// Records that the run has this name, and returns its index.
    pub fn see(&mut self, name: &str) -> Result<u32, InputError> {
        let index = self.intern(name);
        if self.ranks[index] == 0 {
            self.seen += 1;
            self.ranks[index] = self.seen;
        }
        if index < MAX_NAMES {
            Ok(index as u32)
        } else {
            Err(too_many_names())
        }
    }

    pub fn seen(&self) -> impl Iterator<Item = &str> {
        self.all
            .iter()
            .zip(&self.ranks)
            .filter(|(_, rank)| **rank > 0)
            .map(|(name, _)| &**name)
    }

    /// Returns the names that the run has had after its first `count`, in order of appearance.
    pub fn seen_since(&self, count: u32) -> Vec<&str> {
        if count >= self.seen {
            return Vec::new();
        }
        let new = self
            .ranks
            .iter()
            .zip(&self.all)
            .filter(|(rank, _)| **rank > count);
        let mut new: Vec<_> = new.collect();
        new.sort_unstable();
        new.into_iter().map(|(_, name)| &**name).collect()
    }
}

pub(crate) fn name_too_long() -> InputError {
    InputError::new(
        format!("a field's name is longer than {MAX_NAME_BYTES} bytes"),
        "shorten its keys",
    )
}

pub(crate) fn too_many_names() -> InputError {
    InputError::new(
        format!("the run has more than {MAX_NAMES} different names"),
        "put changing ids in a field's value, not in its name or in the event's name",
    )
}

//! A queue that knows the total of its items. It never subtracts, so a huge value leaves no trace once it is gone.

use invigil_ingest::Time;
use serde::{Deserialize, Serialize};

use crate::formula::FOREVER;

/// The default is the total of nothing.
pub(super) trait Total: Copy + Default {
    fn then(self, later: Self) -> Self;
}

impl Total for f64 {
    #[inline(always)]
    fn then(self, later: f64) -> f64 {
        self + later
    }
}

/// Each item has a label, which says when it is to leave.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Queue<L, T> {
    /// The oldest is last. Each has the total of itself and the newer ones here.
    older: Vec<(L, T)>,
    newer: Vec<(L, T)>,
    total_of_newer: T,
}

impl<L: Copy, T: Total> Queue<L, T> {
    /// An item with no label stays for ever, and takes no room. A queue has only one sort.
    #[inline(always)]
    pub fn push(&mut self, label: Option<L>, item: T) {
        self.total_of_newer = self.total_of_newer.then(item);
        if let Some(label) = label {
            self.newer.push((label, item));
        }
    }

    #[inline(always)]
    pub fn pop(&mut self) -> Option<L> {
        if self.older.is_empty() {
            self.turn_over();
        }
        self.older.pop().map(|(label, _)| label)
    }

    fn turn_over(&mut self) {
        let mut total = T::default();
        self.older.extend(self.newer.drain(..).rev().map(|(label, item)| {
            total = item.then(total);
            (label, total)
        }));
        self.total_of_newer = T::default();
    }

    #[inline(always)]
    pub fn total(&self) -> T {
        self.older.last().map_or(self.total_of_newer, |&(_, older)| older.then(self.total_of_newer))
    }

    pub fn len(&self) -> usize {
        self.older.len() + self.newer.len()
    }
}

impl<T: Total> Queue<Time, T> {
    /// Drops what leaves by `now`, and returns when the next item will.
    #[inline(always)]
    pub fn expire(&mut self, now: Time) -> Time {
        loop {
            match self.older.last().or(self.newer.first()).map_or(FOREVER, |&(expiry, _)| expiry) {
                expiry if expiry > now => return expiry,
                _ => self.pop(),
            };
        }
    }
}

//! Judges checks with `per`. Each key has a lane that sees the run without the other keys' records.
//!
//! A step has a cost of its own, so records are held until there are enough of them for every lane.

mod pending;

use std::sync::Arc;

use foldhash::fast::RandomState;
use indexmap::IndexMap;
use invigil_ingest::{Batch, EventId, SignalId, Value};
use pending::{EVERY_LANE, Pending};
use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

use super::lane::{Lane, LaneScratch, Progress};
use crate::key::write_key;

const ROWS_PER_LANE: usize = 64;
const MAX_PENDING_ROWS: usize = 1 << 20;

type KeyBytes = SmallVec<[u8; 24]>;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct KeyedLanes {
    pub layout: Arc<Layout>,
    /// It sees only the records that have no key. A new key's lane starts as a copy of it.
    pub blank: Lane,
    /// In the order of their first records, as `lanes` is.
    pub keys: IndexMap<KeyBytes, Box<[Value]>, RandomState>,
    pub lanes: Vec<Lane>,
    pending: Pending,
    /// For each of the layout's columns and then its events, the kinds of record that it came in.
    pub seen: Vec<Seen>,
    pub has_too_many_keys: bool,
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Layout {
    /// For each part of the key, the columns that may hold it.
    pub key: Vec<Vec<SignalId>>,
    /// What the lanes read.
    pub columns: Vec<SignalId>,
    pub events: Vec<EventId>,
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Seen {
    pub with_key: bool,
    pub without_key: bool,
    /// With a NaN in the key, or only some of its parts.
    pub with_broken_key: bool,
}

/// Marks a row that no lane can be given.
const NO_LANE: u32 = EVERY_LANE - 1;

impl Seen {
    #[inline]
    fn add(&mut self, lane: u32) {
        self.without_key |= lane == EVERY_LANE;
        self.with_broken_key |= lane == NO_LANE;
        self.with_key |= lane < NO_LANE;
    }

    /// Whether some record may belong to a key that it does not name.
    pub fn is_mixed(self) -> bool {
        self.with_broken_key || (self.with_key && self.without_key)
    }
}

impl KeyedLanes {
    pub fn new(layout: Layout, blank: Lane) -> KeyedLanes {
        let seen = vec![Seen::default(); layout.columns.len() + layout.events.len()];
        let (keys, lanes, pending, has_too_many_keys) = Default::default();
        KeyedLanes { layout: layout.into(), blank, keys, lanes, pending, seen, has_too_many_keys }
    }

    pub fn feed(&mut self, batch: &Batch, progress: Progress, scratch: &mut LaneScratch) {
        let owners = self.owners(batch, progress.limits.keys);
        if self.has_too_many_keys {
            (self.keys, self.lanes, self.pending) = Default::default();
            return;
        }
        for (&column, seen) in self.layout.columns.iter().zip(&mut self.seen) {
            batch.column(column).rows.iter().for_each(|&row| seen.add(owners[row as usize]));
        }
        for event in &batch.events {
            if let Some(index) = self.layout.events.iter().position(|&name| name == event.name) {
                self.seen[self.layout.columns.len() + index].add(owners[event.row as usize]);
            }
        }
        self.pending.push(batch, &self.layout, |row| Some(owners[row]).filter(|&lane| lane != NO_LANE));
        if self.pending.len() >= (ROWS_PER_LANE * self.keys.len()).min(MAX_PENDING_ROWS) {
            self.flush(progress, scratch);
        }
    }

    /// The lane of each row.
    fn owners(&mut self, batch: &Batch, max_keys: usize) -> Vec<u32> {
        let width = self.layout.key.len();
        let mut cells: Vec<Option<(SignalId, u32)>> = vec![None; batch.times.len() * width];
        for (part, columns) in self.layout.key.iter().enumerate() {
            for &column in columns {
                for (&row, index) in batch.column(column).rows.iter().zip(0..) {
                    cells[row as usize * width + part] = Some((column, index));
                }
            }
        }
        let mut bytes = KeyBytes::new();
        let owner = |parts: &[Option<(SignalId, u32)>]| {
            let values = || parts.iter().flatten().map(|&(column, index)| batch.column(column).values.get(index as usize));
            let mut known = 0;
            bytes.clear();
            for value in values().filter(|value| !value.is_unknown()) {
                write_key(&value, |more| bytes.extend_from_slice(more));
                known += 1;
            }
            if known < width {
                return if parts.iter().all(Option::is_none) { EVERY_LANE } else { NO_LANE };
            }
            self.keys.get_index_of(&bytes).unwrap_or_else(|| {
                self.has_too_many_keys |= self.keys.len() >= max_keys;
                self.keys.insert_full(bytes.clone(), values().collect()).0
            }) as u32
        };
        cells.chunks_exact(width).map(owner).collect()
    }

    fn flush(&mut self, progress: Progress, scratch: &mut LaneScratch) {
        self.lanes.resize_with(self.keys.len(), || self.blank.clone());
        let mut batch = std::mem::take(&mut scratch.batch);
        self.pending.drain(self.lanes.len(), &mut batch, |lane, batch| {
            self.lanes.get_mut(lane).unwrap_or(&mut self.blank).step(batch, progress, scratch);
        });
        scratch.batch = batch;
    }

    pub fn close(&mut self, last_instant: invigil_ingest::Time, progress: Progress, scratch: &mut LaneScratch) {
        self.flush(Progress { until: last_instant, ending: None, ..progress }, scratch);
        self.lanes.iter_mut().for_each(|lane| lane.close(last_instant, progress, scratch));
    }
}

//! Judges checks with `per`. Each key has a substream that sees the run without the other keys'
//! records.
//!
//! A step has a cost of its own, so records are held until there are enough of them for every
//! substream.

use std::sync::Arc;

use foldhash::HashMap;
use invigil_ingest::{Batch, Column, SignalId, Time, Value, Values};
use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

use super::elements::split_by_element;
use super::key_layout::{EVERY_SUBSTREAM, Layout, NO_SUBSTREAM, Seen};
use super::pending::{Pending, ROWS_PER_SUBSTREAM};
use super::substream::{Substream, SubstreamScratch};
use crate::engine::input::progress::Progress;
use crate::values::key::write_key;

/// No more records than this are held, however many keys there are.
const MAX_PENDING_ROWS: usize = 1 << 20;
/// A substream may keep the memory for a step of this many rows.
const ROWS_KEPT_BY_EACH: usize = if cfg!(test) {
    4
} else {
    2 * ROWS_PER_SUBSTREAM
};
/// Where there are few substreams, each may keep its share of this many instead.
const ROWS_KEPT_BY_ALL: usize = if cfg!(test) { 8 } else { 1 << 19 };

/// The number by which a tracer knows the template.
pub(crate) const BLANK_SUBSTREAM: usize = usize::MAX;

type KeyBytes = SmallVec<[u8; 16]>;

/// The substreams of all the checks that have the same `per`.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct KeyedSubstreams {
    pub layout: Arc<Layout>,
    /// The substream that sees only the records without a key. A new key's substream starts as a
    /// copy of it.
    pub blank: Substream,
    /// The keys, in the order of their first records.
    pub keys: Vec<Box<[Value]>>,
    substream_by_key: HashMap<KeyBytes, u32>,
    /// For each substream, the one whose record last came next.
    #[serde(skip)]
    successors: Vec<u32>,
    /// The substream of each key.
    pub substreams: Vec<Substream>,
    pending: Pending,
    /// For each of the layout's columns and then its events, the kinds of record that it came in.
    pub seen: Vec<Seen>,
    pub has_too_many_keys: bool,
}

impl KeyedSubstreams {
    pub fn new(layout: Layout, blank: Substream) -> KeyedSubstreams {
        let seen = vec![Seen::default(); layout.columns.len() + layout.events.len()];
        KeyedSubstreams {
            layout: layout.into(),
            blank,
            keys: Vec::new(),
            substream_by_key: HashMap::default(),
            successors: Vec::new(),
            substreams: Vec::new(),
            pending: Pending::default(),
            seen,
            has_too_many_keys: false,
        }
    }

    pub fn feed(&mut self, batch: &Batch, progress: Progress, scratch: &mut SubstreamScratch) {
        let split =
            (!self.layout.per_element.is_empty()).then(|| split_by_element(batch, &self.layout));
        let batch = split.as_ref().unwrap_or(batch);
        let owners = self.owners(batch, progress.limits.keys);
        if self.has_too_many_keys {
            // The checks end in an error, so their memory is freed.
            self.keys = Vec::new();
            self.substream_by_key = HashMap::default();
            self.successors = Vec::new();
            self.substreams = Vec::new();
            self.pending = Pending::default();
            return;
        }

        // Where every row has a key, one sample of a column shows as much as all.
        let has_only_keys = owners.iter().copied().fold(0, u32::max) < NO_SUBSTREAM;
        let telling_rows = if has_only_keys { 1 } else { usize::MAX };
        for (&column, seen) in self.layout.columns.iter().zip(&mut self.seen) {
            let mut kinds = *seen;
            for &row in batch.column(column).rows.iter().take(telling_rows) {
                kinds.add(owners[row as usize]);
            }
            *seen = kinds;
        }
        for event in &batch.events {
            if let Some(index) = self
                .layout
                .events
                .iter()
                .position(|&name| name == event.name)
            {
                self.seen[self.layout.columns.len() + index].add(owners[event.row as usize]);
            }
        }

        self.pending
            .push(batch, &self.layout, &owners, self.keys.len());
        if self.pending.rows as usize
            >= (ROWS_PER_SUBSTREAM * self.keys.len()).min(MAX_PENDING_ROWS)
        {
            self.flush(progress, scratch);
        }
    }

    pub fn has_sampled(&self, signal: SignalId) -> bool {
        let place = self
            .layout
            .columns
            .iter()
            .position(|&column| column == signal);
        place.is_some_and(|place| self.seen[place].with_key || self.seen[place].without_key)
    }

    /// Returns the substream of each row, and adds any new keys.
    fn owners(&mut self, batch: &Batch, max_keys: usize) -> Vec<u32> {
        let mut owners = vec![EVERY_SUBSTREAM; batch.times.len()];
        let layout = Arc::clone(&self.layout);
        let [columns] = &layout.key[..] else {
            self.find_compound_keys(batch, &mut owners, max_keys);
            return owners;
        };
        let mut filled = columns.iter().map(|&signal| batch.column(signal));
        let first = filled.find(|column| !column.rows.is_empty());
        match first {
            Some(_) if filled.any(|column| !column.rows.is_empty()) => {
                self.find_compound_keys(batch, &mut owners, max_keys)
            }
            Some(column) => self.find_simple_keys(column, &mut owners, max_keys),
            None => {}
        }
        owners
    }

    /// Sets the owners of a batch in which one column has the whole key. Keys mostly take turns, or
    /// stay, so it first tries the one that followed the last key before.
    fn find_simple_keys(&mut self, column: &Column, owners: &mut [u32], max_keys: usize) {
        let mut bytes = KeyBytes::new();
        let mut last = 0;
        for (index, &row) in column.rows.iter().enumerate() {
            if column.rows.get(index + 1) == Some(&row) {
                continue;
            }
            let number;
            let value = match &column.values {
                Values::Mixed(values) => &values[index],
                Values::Numbers(numbers) => {
                    number = Value::Number(numbers[index]);
                    &number
                }
            };
            let guess = self.successors.get(last).map(|&next| next as usize);
            let substream = match guess {
                Some(guess) if self.keys[guess][0] == *value => guess,
                _ if value.is_unknown() => {
                    owners[row as usize] = NO_SUBSTREAM;
                    continue;
                }
                _ => {
                    bytes.clear();
                    write_key(value, |more| bytes.extend_from_slice(more));
                    let substream = self.substream_of(&bytes, || [value.clone()].into(), max_keys);
                    self.successors.resize(self.keys.len(), 0);
                    self.successors[last] = substream;
                    substream as usize
                }
            };
            owners[row as usize] = substream as u32;
            last = substream;
        }
    }

    /// Returns the substream of a key, and adds one if the key is new.
    #[inline]
    fn substream_of(
        &mut self,
        bytes: &[u8],
        key: impl FnOnce() -> Box<[Value]>,
        max_keys: usize,
    ) -> u32 {
        if let Some(&substream) = self.substream_by_key.get(bytes) {
            return substream;
        }
        let substream = self.keys.len() as u32;
        self.has_too_many_keys |= self.keys.len() >= max_keys;
        self.keys.push(key());
        self.substream_by_key.insert(bytes.into(), substream);
        substream
    }

    /// Sets the owners of a batch in which the key may come from several columns.
    fn find_compound_keys(&mut self, batch: &Batch, owners: &mut [u32], max_keys: usize) {
        let width = self.layout.key.len();
        // For each row and each part of the key, this has the column and the index of its sample.
        let mut cells: Vec<Option<(SignalId, u32)>> = vec![None; batch.times.len() * width];
        for (part, columns) in self.layout.key.iter().enumerate() {
            for &column in columns {
                for (&row, index) in batch.column(column).rows.iter().zip(0..) {
                    cells[row as usize * width + part] = Some((column, index));
                }
            }
        }
        let values = |row: usize| {
            cells[row * width..][..width]
                .iter()
                .flatten()
                .map(|&(column, index)| batch.column(column).values.get(index as usize))
        };

        let mut bytes = Vec::new();
        let mut keyed_rows = Vec::new();
        for (row, owner) in owners.iter_mut().enumerate() {
            let start = bytes.len();
            let mut known = 0;
            for value in values(row) {
                write_key(&value, |more| bytes.extend_from_slice(more));
                *owner = NO_SUBSTREAM;
                if !value.is_unknown() {
                    known += 1;
                }
            }
            if known == width {
                keyed_rows.push((row, start..bytes.len()));
            }
        }

        // The look-ups have a loop of their own, so that their cache misses overlap.
        for (row, key) in keyed_rows {
            owners[row] = self.substream_of(&bytes[key], || values(row).collect(), max_keys);
        }
    }

    /// Steps each substream that has pending records.
    fn flush(&mut self, progress: Progress, scratch: &mut SubstreamScratch) {
        self.substreams
            .resize_with(self.keys.len(), || self.blank.clone());
        let mut batch = std::mem::take(&mut scratch.batch);
        let rows_kept = ROWS_KEPT_BY_EACH.max(ROWS_KEPT_BY_ALL / self.substreams.len().max(1));
        self.pending.drain(&mut batch, |substream, batch| {
            match self.substreams.get_mut(substream) {
                Some(own) => {
                    own.step(batch, progress, scratch.for_substream(substream));
                    // Every substream gets all the records without a key, and its buffers grow to
                    // hold them. A copy has no spare room.
                    if batch.times.len() > rows_kept {
                        *own = own.clone();
                    }
                }
                None => self
                    .blank
                    .step(batch, progress, scratch.for_substream(BLANK_SUBSTREAM)),
            }
        });
        scratch.batch = batch;
    }

    pub fn catch_up(&mut self, progress: Progress, scratch: &mut SubstreamScratch) {
        self.flush(progress, scratch);
        for (number, substream) in self.substreams.iter_mut().enumerate() {
            substream.catch_up(progress, scratch.for_substream(number));
        }
    }

    pub fn close(
        &mut self,
        last_instant: Time,
        progress: Progress,
        scratch: &mut SubstreamScratch,
    ) {
        self.flush(progress.before_end(last_instant), scratch);
        for (number, substream) in self.substreams.iter_mut().enumerate() {
            substream.close(last_instant, progress, scratch.for_substream(number));
        }
    }
}

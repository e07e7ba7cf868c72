//! Joins sources that are each in time order.

use std::borrow::Cow;
use std::collections::VecDeque;

use crate::model::{
    Batch, Catalog, Column, Event, Gap, InputError, SignalId, Source, Time, Values,
};

/// With more inputs than this, each is read a batch ahead. A merged batch ends where the first of
/// the held ones does, so it would otherwise shrink as the inputs grow in number.
const FEW_INPUTS: usize = 8;

/// A source that gives its inputs' records in time order. Records with equal times come in the
/// order of the inputs.
pub(crate) struct Interleaved<'a> {
    inputs: Vec<Input<'a>>,
    /// The table of columns that each input reads into in turn. One for each would take memory in
    /// proportion to the inputs times the signals.
    columns: Vec<Column>,
    may_read_ahead: bool,
}

/// One of the sources, with its latest batches.
struct Input<'a> {
    /// The source, or `None` once it has ended.
    source: Option<Box<dyn Source + 'a>>,
    /// The signal that each of its columns stands for, if it numbers them itself.
    signals: Option<Vec<SignalId>>,
    /// Why the source ended early. That is reported once the records before it are out.
    error: Option<InputError>,
    /// The batches that have rows left, in order.
    held: VecDeque<HeldBatch>,
    /// The last batch that was used up. It is kept only for its memory.
    spare: HeldBatch,
}

#[derive(Default)]
struct HeldBatch {
    /// The batch, without its samples.
    batch: Batch,
    /// Those of the batch's columns that have samples.
    columns: Vec<HeldColumn>,
    /// The first row that has not been merged.
    next_row: usize,
}

struct HeldColumn {
    /// Where the source put it.
    index: usize,
    signal: SignalId,
    column: Column,
    /// The first sample that has not been merged.
    next: usize,
}

impl<'a> Interleaved<'a> {
    pub fn new(sources: Vec<Box<dyn Source + 'a>>) -> Interleaved<'a> {
        let mut interleaved = Interleaved {
            inputs: Vec::new(),
            columns: Vec::new(),
            may_read_ahead: true,
        };
        for source in sources {
            interleaved.add(source, None);
        }
        interleaved
    }

    /// Reads no input while it still has records to merge, as suits inputs that may have to wait.
    pub fn without_reading_ahead(mut self) -> Interleaved<'a> {
        self.may_read_ahead = false;
        self
    }

    /// Adds an input. If `signals` is given, the source numbers its columns from 0, and those are
    /// the signals that they stand for. Its batches then cost nothing for other inputs' signals.
    pub fn add(&mut self, source: Box<dyn Source + 'a>, signals: Option<Vec<SignalId>>) {
        self.inputs.push(Input {
            source: Some(source),
            signals,
            error: None,
            held: VecDeque::new(),
            spare: HeldBatch::default(),
        });
    }

    /// Does what [`Source::read`] does, and leaves the reading of each input's batches to
    /// `read_input`, which is also given the input's number.
    pub fn read_with(
        &mut self,
        merged: &mut Batch,
        mut read_input: impl FnMut(usize, &mut dyn Source, &mut Batch) -> Result<bool, InputError>,
    ) -> Result<bool, InputError> {
        merged.clear();
        let depth = 1 + usize::from(self.may_read_ahead && self.inputs.len() > FEW_INPUTS);
        for (number, input) in self.inputs.iter_mut().enumerate() {
            if let Some(error) = input.error.take_if(|_| input.held.is_empty()) {
                return Err(error);
            }
            for _ in input.held.len()..depth {
                input.refill(&mut self.columns, merged, |source, batch| {
                    read_input(number, source, batch)
                });
            }
        }

        // No input can still produce a record that sorts before the least of their last ones.
        let unfinished = (self.inputs.iter().enumerate())
            .filter(|(_, input)| input.source.is_some() || input.error.is_some());
        let limit = unfinished
            .map(|(number, input)| Some((*input.held.back()?.rest().last()?, number)))
            .min();
        let Some(limit) = limit.unwrap_or(Some((Time::MAX, usize::MAX))) else {
            return Ok(true);
        };

        let mut numbers = Vec::new();
        let mut due = Vec::new();
        for (number, input) in self.inputs.iter().enumerate() {
            for rest in input.held.iter().map(HeldBatch::rest) {
                let count = rest.partition_point(|&time| (time, number) <= limit);
                if count > 0 {
                    numbers.push(number);
                    due.push(&rest[..count]);
                }
            }
        }
        if !due.is_empty() {
            let new_rows;
            (merged.times, new_rows) = interleave(&due);
            for (number, rows) in numbers.into_iter().zip(&new_rows) {
                let input = &mut self.inputs[number];
                input.held[0].hand_over(rows, merged);
                if let Some(used) = input.held.pop_front_if(|held| held.rest().is_empty()) {
                    input.spare = used;
                }
            }
            merged.restore_order();
        }
        Ok(limit.1 != usize::MAX)
    }
}

impl Source for Interleaved<'_> {
    fn read(&mut self, catalog: &mut Catalog, merged: &mut Batch) -> Result<bool, InputError> {
        self.read_with(merged, |_, source, batch| source.read(catalog, batch))
    }
}

impl Input<'_> {
    /// Reads the next batch, unless the source has ended, and moves its losses and notes to
    /// `merged`.
    fn refill(
        &mut self,
        shared_table: &mut Vec<Column>,
        merged: &mut Batch,
        read: impl FnOnce(&mut dyn Source, &mut Batch) -> Result<bool, InputError>,
    ) {
        let Some(source) = self.source.as_mut() else {
            return;
        };
        let mut held = std::mem::take(&mut self.spare);
        let HeldBatch { batch, columns, .. } = &mut held;
        if self.signals.is_none() {
            std::mem::swap(&mut batch.columns, shared_table);
        }
        // The columns go back so that their memory is used again.
        for old in columns.drain(..) {
            *batch.column_mut(SignalId::from_index(old.index)) = old.column;
        }
        let result = read(source.as_mut(), batch);
        merged.take_remarks(batch);

        let filled =
            (batch.columns.iter_mut().enumerate()).filter(|(_, column)| !column.rows.is_empty());
        columns.extend(filled.map(|(index, column)| {
            HeldColumn {
                index,
                signal: (self.signals.as_ref())
                    .map_or(SignalId::from_index(index), |signals| signals[index]),
                column: std::mem::take(column),
                next: 0,
            }
        }));
        if self.signals.is_none() {
            std::mem::swap(&mut batch.columns, shared_table);
        }
        held.next_row = 0;
        if held.rest().is_empty() {
            self.spare = held;
        } else {
            self.held.push_back(held);
        }
        if result != Ok(true) {
            self.source = None;
            self.error = result.err();
        }
    }
}

impl HeldBatch {
    /// Returns the times of the rows that have not been merged.
    fn rest(&self) -> &[Time] {
        &self.batch.times[self.next_row..]
    }

    /// Copies what the next rows hold to the rows `new_rows` of `merged`.
    fn hand_over(&mut self, new_rows: &[u32], merged: &mut Batch) {
        let first = self.next_row as u32;
        let end = first + new_rows.len() as u32;
        self.next_row = end as usize;
        let new_row = |row: u32| new_rows.get(row.checked_sub(first)? as usize).copied();

        let events = &self.batch.events;
        let events = &events[events.partition_point(|event| event.row < first)..];
        merged.events.extend(events.iter().map_while(|event| {
            let row = new_row(event.row)?;
            Some(Event { row, ..*event })
        }));
        merged.gaps.extend(self.batch.gaps.iter().filter_map(|gap| {
            let row = new_row(gap.row)?;
            Some(Gap { row, ..*gap })
        }));
        let untimed = self.batch.untimed.iter().filter_map(|&row| new_row(row));
        merged.untimed.extend(untimed);

        for held in &mut self.columns {
            let rows = &held.column.rows[held.next..];
            let rows = &rows[..rows.partition_point(|&row| row < end)];
            if rows.is_empty() {
                continue;
            }
            let samples = held.next..held.next + rows.len();
            held.next = samples.end;
            let copy = merged.column_mut(held.signal);
            copy.rows
                .extend(rows.iter().map(|row| new_rows[(row - first) as usize]));
            match (&mut copy.values, &held.column.values) {
                (Values::Numbers(own), Values::Numbers(numbers)) => {
                    own.extend_from_slice(&numbers[samples]);
                }
                (Values::Mixed(own), Values::Mixed(values)) => {
                    own.extend_from_slice(&values[samples]);
                }
                (own, values) => samples.for_each(|index| own.push(values.get(index))),
            }
        }
    }
}

/// Merges lists of times that are each in order. Returns all the times, and the new rows of each
/// list. Of equal times, those of the earlier list come first.
fn interleave(lists: &[&[Time]]) -> (Vec<Time>, Vec<Vec<u32>>) {
    if let [only] = lists {
        return (only.to_vec(), vec![(0..only.len() as u32).collect()]);
    }
    let (earlier, later) = lists.split_at(lists.len() / 2);
    let halves = [earlier, later].map(|half| match half {
        [only] => (Cow::Borrowed(*only), None),
        _ => {
            let (times, rows) = interleave(half);
            (Cow::Owned(times), Some(rows))
        }
    });
    let (times, places) = interleave_two(&halves[0].0, &halves[1].0);

    let mut all_rows = Vec::new();
    for ((_, lists), places) in halves.into_iter().zip(places) {
        let Some(mut lists) = lists else {
            all_rows.push(places);
            continue;
        };
        for row in lists.iter_mut().flatten() {
            *row = places[*row as usize];
        }
        all_rows.append(&mut lists);
    }
    (times, all_rows)
}

/// Does what [`interleave`] does for two lists.
fn interleave_two(left: &[Time], right: &[Time]) -> (Vec<Time>, [Vec<u32>; 2]) {
    let mut times = vec![0; left.len() + right.len()];
    let mut left_rows = vec![0; left.len()];
    let mut right_rows = vec![0; right.len()];
    let mut from_left = 0;
    let mut from_right = 0;
    // There is no branch on the times. Both rows are written, and the wrong one again later.
    while from_left < left.len() && from_right < right.len() {
        let row = from_left + from_right;
        let is_left = left[from_left] <= right[from_right];
        times[row] = left[from_left].min(right[from_right]);
        left_rows[from_left] = row as u32;
        right_rows[from_right] = row as u32;
        from_left += usize::from(is_left);
        from_right += usize::from(!is_left);
    }
    let rest = left[from_left..].iter().zip(&mut left_rows[from_left..]);
    let rest = rest.chain(
        right[from_right..]
            .iter()
            .zip(&mut right_rows[from_right..]),
    );
    for ((&time, new_row), row) in rest.zip(from_left + from_right..) {
        times[row] = time;
        *new_row = row as u32;
    }
    (times, [left_rows, right_rows])
}

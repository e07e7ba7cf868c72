//! Joins sources that are each in time order.

use std::borrow::Cow;

use crate::model::{
    Batch, Catalog, Column, Event, Gap, InputError, SignalId, Source, Time, Values,
};

/// A source that gives its inputs' records in time order. Records with equal times come in the
/// order of the inputs. It holds one batch of each input.
pub(crate) struct Interleaved<'a> {
    inputs: Vec<Input<'a>>,
    /// The table of columns that each input reads into in turn. One for each would take memory in
    /// proportion to the inputs times the signals.
    columns: Vec<Column>,
}

/// One of the sources, with its latest batch.
struct Input<'a> {
    /// The source, or `None` once it has ended.
    source: Option<Box<dyn Source + 'a>>,
    /// Why the source ended early. That is reported once the records before it are out.
    error: Option<InputError>,
    /// The batch, without its columns.
    batch: Batch,
    /// Those of the batch's columns that have samples.
    columns: Vec<HeldColumn>,
    /// The first row of the batch that has not been merged.
    next_row: usize,
}

struct HeldColumn {
    signal: SignalId,
    column: Column,
    /// The first sample that has not been merged.
    next: usize,
}

impl<'a> Interleaved<'a> {
    pub fn new(sources: Vec<Box<dyn Source + 'a>>) -> Interleaved<'a> {
        let input = |source| Input {
            source: Some(source),
            error: None,
            batch: Batch::default(),
            columns: Vec::new(),
            next_row: 0,
        };
        Interleaved {
            inputs: sources.into_iter().map(input).collect(),
            columns: Vec::new(),
        }
    }

    /// Does what [`Source::read`] does, and leaves the reading of each input's batches to
    /// `read_input`, which is also given the input's number.
    pub fn read_with(
        &mut self,
        merged: &mut Batch,
        mut read_input: impl FnMut(usize, &mut dyn Source, &mut Batch) -> Result<bool, InputError>,
    ) -> Result<bool, InputError> {
        merged.clear();
        let inputs = self.inputs.iter_mut().enumerate();
        for (number, input) in inputs.filter(|(_, input)| input.rest().is_empty()) {
            if let Some(error) = input.error.take() {
                return Err(error);
            }
            input.refill(&mut self.columns, |source, batch| {
                read_input(number, source, batch)
            });
            merged.take_remarks(&mut input.batch);
        }

        // No input can still produce a record that sorts before the least of their last ones.
        let unfinished = self
            .inputs
            .iter()
            .enumerate()
            .filter(|(_, input)| input.source.is_some() || input.error.is_some());
        let limit = unfinished
            .map(|(number, input)| input.rest().last().map(|&time| (time, number)))
            .min();
        let Some(limit) = limit.unwrap_or(Some((Time::MAX, usize::MAX))) else {
            return Ok(true);
        };

        let (numbers, due): (Vec<usize>, Vec<&[Time]>) = (self.inputs.iter().enumerate())
            .map(|(number, input)| {
                let rest = input.rest();
                let count = rest.partition_point(|&time| (time, number) <= limit);
                (number, &rest[..count])
            })
            .filter(|(_, times)| !times.is_empty())
            .unzip();
        if !due.is_empty() {
            let new_rows;
            (merged.times, new_rows) = interleave(&due);
            for (number, rows) in numbers.into_iter().zip(&new_rows) {
                self.inputs[number].hand_over(rows, merged);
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
    /// Returns the times of the rows that have not been merged.
    fn rest(&self) -> &[Time] {
        &self.batch.times[self.next_row..]
    }

    /// Reads the next batch into the borrowed `table` of columns, unless the source has ended.
    fn refill(
        &mut self,
        table: &mut Vec<Column>,
        read: impl FnOnce(&mut dyn Source, &mut Batch) -> Result<bool, InputError>,
    ) {
        let Some(source) = self.source.as_mut() else {
            return;
        };
        std::mem::swap(&mut self.batch.columns, table);
        // The columns go back so that their memory is used again.
        for held in self.columns.drain(..) {
            *self.batch.column_mut(held.signal) = held.column;
        }
        let result = read(source.as_mut(), &mut self.batch);
        std::mem::swap(&mut self.batch.columns, table);

        let filled = (table.iter_mut().enumerate()).filter(|(_, column)| !column.rows.is_empty());
        self.columns
            .extend(filled.map(|(index, column)| HeldColumn {
                signal: SignalId::from_index(index),
                column: std::mem::take(column),
                next: 0,
            }));
        self.next_row = 0;
        if result != Ok(true) {
            self.source = None;
            self.error = result.err();
        }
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

//! Joins several inputs into one run.

use std::borrow::Cow;

use super::overlap::Overlap;
use crate::model::{Batch, Catalog, InputError, Source, Time};

/// A source that gives its inputs' records in time order. Records with equal times come in the
/// order of the inputs.
pub struct Merge<'a> {
    inputs: Vec<Input<'a>>,
    overlap: Overlap,
}

/// One of the merged sources, with its latest batch.
struct Input<'a> {
    /// The source, or `None` once it has ended.
    source: Option<Box<dyn Source + 'a>>,
    /// Why the source ended early. That is reported once the records before it are out.
    error: Option<InputError>,
    batch: Batch,
    /// The first row of the batch that has not been merged.
    next_row: usize,
}

impl<'a> Merge<'a> {
    /// Takes the sources, each with its name.
    pub fn new(sources: impl IntoIterator<Item = (String, Box<dyn Source + 'a>)>) -> Merge<'a> {
        let (names, sources): (_, Vec<_>) = sources.into_iter().unzip();
        let input = |source| Input {
            source: Some(source),
            error: None,
            batch: Batch::default(),
            next_row: 0,
        };
        Merge {
            inputs: sources.into_iter().map(input).collect(),
            overlap: Overlap::new(names),
        }
    }
}

impl Input<'_> {
    /// Returns the times of the rows that have not been merged.
    fn rest(&self) -> &[Time] {
        &self.batch.times[self.next_row..]
    }

    /// Reads the next batch, and moves its losses and notes to `merged`. Returns `None` if the
    /// source has ended.
    fn refill(&mut self, catalog: &mut Catalog, merged: &mut Batch) -> Option<&Batch> {
        let source = self.source.as_mut()?;
        let result = source.read(catalog, &mut self.batch);
        self.next_row = 0;
        merged.take_remarks(&mut self.batch);
        if result != Ok(true) {
            self.source = None;
            self.error = result.err();
        }
        Some(&self.batch)
    }
}

impl Source for Merge<'_> {
    fn read(&mut self, catalog: &mut Catalog, merged: &mut Batch) -> Result<bool, InputError> {
        merged.clear();
        for (number, input) in self
            .inputs
            .iter_mut()
            .enumerate()
            .filter(|(_, input)| input.rest().is_empty())
        {
            if let Some(error) = input.error.take() {
                return Err(error);
            }
            catalog.set_input(number);
            if let Some(batch) = input.refill(catalog, merged) {
                self.overlap.add(number, batch, catalog, &mut merged.notes);
            }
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

        let due = self.inputs.iter().enumerate().map(|(number, input)| {
            let rest = input.rest();
            &rest[..rest.partition_point(|&time| (time, number) <= limit)]
        });
        let new_rows;
        (merged.times, new_rows) = interleave(&due.collect::<Vec<_>>());
        for (input, rows) in self
            .inputs
            .iter_mut()
            .zip(&new_rows)
            .filter(|(_, rows)| !rows.is_empty())
        {
            merged.copy_fields(&input.batch, |row| {
                rows.get((row as usize).checked_sub(input.next_row)?)
                    .copied()
            });
            input.next_row += rows.len();
        }
        merged.restore_order();
        let has_ended = limit.1 == usize::MAX;
        if has_ended {
            self.overlap.finish(&mut merged.notes);
        }
        Ok(!has_ended)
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

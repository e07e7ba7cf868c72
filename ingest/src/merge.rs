//! Joins several inputs into one run.

use crate::{Batch, Catalog, Event, Gap, Problem, SignalId, Source, Time};

/// Gives its inputs' records in time order. Records with equal times come in the order of the inputs.
pub struct Merge<'a> {
    inputs: Vec<Input<'a>>,
}

struct Input<'a> {
    /// `None` once it has ended.
    source: Option<Box<dyn Source + 'a>>,
    /// Why it ended early. That is reported once the records before it are out.
    error: Option<Problem>,
    batch: Batch,
    /// Rows before this one are already merged.
    next_row: usize,
}

impl<'a> Merge<'a> {
    pub fn new(sources: impl IntoIterator<Item = Box<dyn Source + 'a>>) -> Merge<'a> {
        let input = |source| Input { source: Some(source), error: None, batch: Batch::default(), next_row: 0 };
        Merge { inputs: sources.into_iter().map(input).collect() }
    }
}

impl Input<'_> {
    fn rest(&self) -> &[Time] {
        &self.batch.times[self.next_row..]
    }

    fn refill(&mut self, catalog: &mut Catalog, merged: &mut Batch) {
        let Some(source) = &mut self.source else { return };
        let result = source.read(catalog, &mut self.batch);
        self.next_row = 0;
        merged.losses.append(&mut self.batch.losses);
        merged.notes.append(&mut self.batch.notes);
        if result != Ok(true) {
            (self.source, self.error) = (None, result.err());
        }
    }
}

impl Source for Merge<'_> {
    fn read(&mut self, catalog: &mut Catalog, merged: &mut Batch) -> Result<bool, Problem> {
        merged.clear();
        for input in self.inputs.iter_mut().filter(|input| input.rest().is_empty()) {
            if let Some(error) = input.error.take() {
                return Err(error);
            }
            input.refill(catalog, merged);
        }
        // No input can still produce a record that sorts before the least of their last ones.
        let unfinished = self.inputs.iter().enumerate().filter(|(_, input)| input.source.is_some() || input.error.is_some());
        let limit = unfinished.map(|(number, input)| input.rest().last().map(|&time| (time, number))).min();
        let Some(limit) = limit.unwrap_or(Some((Time::MAX, usize::MAX))) else { return Ok(true) };
        let mut order = Vec::new();
        for (number, input) in self.inputs.iter().enumerate() {
            order.extend(input.rest().iter().map(|&time| (time, number)).take_while(|&key| key <= limit));
        }
        order.sort();
        let mut new_rows = vec![Vec::new(); self.inputs.len()];
        for (time, number) in order {
            new_rows[number].push(merged.push_row(time));
        }
        self.move_fields(&new_rows, merged);
        for (input, rows) in self.inputs.iter_mut().zip(&new_rows) {
            input.next_row += rows.len();
        }
        Ok(limit.1 != usize::MAX)
    }
}

impl Merge<'_> {
    /// `new_rows` gives, for each input, the merged row of each row that it hands over.
    fn move_fields(&self, new_rows: &[Vec<u32>], merged: &mut Batch) {
        let moving = || self.inputs.iter().zip(new_rows).filter(|(_, rows)| !rows.is_empty());
        for (input, rows) in moving() {
            let new_row = |row: u32| rows.get((row as usize).checked_sub(input.next_row)?).copied();
            merged
                .events
                .extend(input.batch.events.iter().filter_map(|event| Some(Event { row: new_row(event.row)?, ..*event })));
            merged.gaps.extend(input.batch.gaps.iter().filter_map(|gap| Some(Gap { row: new_row(gap.row)?, ..*gap })));
        }
        merged.events.sort_by_key(|event| event.row);
        merged.gaps.sort_by_key(|gap| gap.row);
        let mut samples = Vec::new();
        for signal in (0..moving().map(|(input, _)| input.batch.columns.len()).max().unwrap_or(0)).map(SignalId::from_index) {
            for (input, rows) in moving() {
                let column = input.batch.column(signal);
                let first = column.rows.partition_point(|&row| (row as usize) < input.next_row);
                let moved = column.rows[first..].iter().map_while(|&row| rows.get(row as usize - input.next_row));
                samples.extend(moved.zip(first..).map(|(&row, index)| (row, column.values.get(index))));
            }
            samples.sort_by_key(|&(row, _)| row);
            for (row, value) in samples.drain(..) {
                merged.column_mut(signal).push(row, value);
            }
        }
    }
}

//! Cuts a large batch into small ones, for work whose memory grows with a batch's size.

use std::ops::Range;

use super::batch::{Batch, Column, Event, Gap, Values};

impl Batch {
    /// Returns copies of its rows, at most `rows_each` at a time, without the losses and the notes.
    pub fn slices(&self, rows_each: usize) -> impl Iterator<Item = Batch> {
        let rows = self.times.len();
        let starts = (0..rows).step_by(rows_each);
        starts.map(move |start| self.slice(start as u32..rows.min(start + rows_each) as u32))
    }

    fn slice(&self, rows: Range<u32>) -> Batch {
        let first = rows.start;
        let events = &self.events[within(&self.events, &rows, |event| event.row)];
        let gaps = &self.gaps[within(&self.gaps, &rows, |gap| gap.row)];
        let untimed = &self.untimed[within(&self.untimed, &rows, |&row| row)];
        let moved_event = |event: &Event| Event {
            row: event.row - first,
            ..*event
        };
        let moved_gap = |gap: &Gap| Gap {
            row: gap.row - first,
            ..*gap
        };
        Batch {
            times: self.times[first as usize..rows.end as usize].to_vec(),
            columns: self
                .columns
                .iter()
                .map(|column| column.slice(&rows))
                .collect(),
            events: events.iter().map(moved_event).collect(),
            gaps: gaps.iter().map(moved_gap).collect(),
            untimed: untimed.iter().map(|row| row - first).collect(),
            is_order_open: self.is_order_open,
            ..Batch::default()
        }
    }
}

impl Column {
    fn slice(&self, rows: &Range<u32>) -> Column {
        let samples = within(&self.rows, rows, |&row| row);
        Column {
            rows: self.rows[samples.clone()]
                .iter()
                .map(|row| row - rows.start)
                .collect(),
            values: match &self.values {
                Values::Numbers(numbers) => Values::Numbers(numbers[samples].to_vec()),
                Values::Mixed(values) => Values::Mixed(values[samples].to_vec()),
            },
        }
    }
}

/// Returns the indices of the items that lie in these rows. The items are in the order of their rows.
fn within<T>(items: &[T], rows: &Range<u32>, row_of: impl Fn(&T) -> u32) -> Range<usize> {
    let before = |row: u32| items.partition_point(|item| row_of(item) < row);
    before(rows.start)..before(rows.end)
}

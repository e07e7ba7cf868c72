//! Records that wait for their substreams' next steps.

use invigil_ingest::{Batch, Event, EventId, Gap, SignalId, Time, Value, Values};
use serde::{Deserialize, Serialize};

use super::key_layout::{EVERY_SUBSTREAM, Layout, NO_SUBSTREAM};

/// Records are held until there are this many for each substream, on average.
pub(super) const ROWS_PER_SUBSTREAM: usize = 100;

/// The records since the last flush, split by substream.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Pending {
    /// The cells of each substream's own records.
    own: Vec<Vec<Cell>>,
    /// The gaps, and the cells of the records that have no key.
    common: Vec<Cell>,
    pub rows: u32,
}

/// One sample, event or gap of a record.
#[derive(Clone, Debug, Serialize, Deserialize)]
struct Cell {
    row: u32,
    time: Time,
    content: Content,
}

/// What a cell holds.
#[derive(Clone, Debug, Serialize, Deserialize)]
enum Content {
    Number(SignalId, f64),
    /// Any other value is boxed, to keep the usual cell small.
    Other(SignalId, Box<Value>),
    Event(EventId),
    /// Data is lost from this row's time up to this one.
    Gap(Time),
}

impl Pending {
    /// Keeps what the substreams read of a batch. `owners` has the substream of each row.
    pub fn push(&mut self, batch: &Batch, layout: &Layout, owners: &[u32], substreams: usize) {
        self.own.resize_with(substreams, Vec::new);
        let columns = layout
            .columns
            .iter()
            .map(|&signal| (signal, batch.column(signal), 0));
        let mut columns: Vec<_> = columns
            .filter(|(_, column, _)| !column.rows.is_empty())
            .collect();
        if let ([(signal, column, _)], [], []) = (&columns[..], &batch.events[..], &batch.gaps[..])
            && let Values::Numbers(numbers) = &column.values
        {
            return self.push_numbers(*signal, &column.rows, numbers, &batch.times, owners);
        }
        let mut events = batch.events.iter().peekable();
        let mut gaps = batch.gaps.iter().peekable();
        let mut discarded = Vec::new();

        for ((&time, &owner), row) in batch.times.iter().zip(owners).zip(0..) {
            while let Some(gap) = gaps.next_if(|gap| gap.row <= row) {
                self.common.push(Cell {
                    row: self.rows,
                    time,
                    content: Content::Gap(gap.until),
                });
                self.rows += 1;
            }
            let cell = |content| Cell {
                row: self.rows,
                time,
                content,
            };
            let cells = match owner {
                EVERY_SUBSTREAM => &mut self.common,
                NO_SUBSTREAM => &mut discarded,
                substream => &mut self.own[substream as usize],
            };
            while let Some(event) = events.next_if(|event| event.row <= row) {
                if layout.events.contains(&event.name) {
                    cells.push(cell(Content::Event(event.name)));
                }
            }
            for (signal, column, next) in &mut columns {
                while column.rows.get(*next) == Some(&row) {
                    cells.push(cell(match column.values.get(*next) {
                        Value::Number(number) => Content::Number(*signal, number),
                        other => Content::Other(*signal, other.into()),
                    }));
                    *next += 1;
                }
            }
            self.rows += 1;
        }
    }

    /// Keeps a batch in which the substreams read only one column, so no cells need interleaving.
    fn push_numbers(
        &mut self,
        signal: SignalId,
        rows: &[u32],
        numbers: &[f64],
        times: &[Time],
        owners: &[u32],
    ) {
        for (&row, &number) in rows.iter().zip(numbers) {
            let cells = match owners[row as usize] {
                EVERY_SUBSTREAM => &mut self.common,
                NO_SUBSTREAM => continue,
                substream => &mut self.own[substream as usize],
            };
            cells.push(Cell {
                row: self.rows + row,
                time: times[row as usize],
                content: Content::Number(signal, number),
            });
        }
        self.rows += times.len() as u32;
    }

    /// Visits each substream that has any records, with a batch of them. The index after the last
    /// substream gets the records that have no key.
    pub fn drain(&mut self, batch: &mut Batch, mut visit: impl FnMut(usize, &Batch)) {
        for (substream, own) in self.own.iter_mut().chain([&mut Vec::new()]).enumerate() {
            if own.is_empty() && self.common.is_empty() {
                continue;
            }
            batch.clear();
            if !(self.common.is_empty() && write_table(own, batch)) {
                write_merged(own, &self.common, batch);
            }
            visit(substream, batch);
            own.clear();
            // Keys that are busy in turn must not each keep the room for it.
            own.shrink_to(4 * ROWS_PER_SUBSTREAM);
        }
        self.common.clear();
        self.rows = 0;
    }
}

/// Fills a batch from two lists of cells, which are each in the order of their rows.
fn write_merged(own: &[Cell], common: &[Cell], batch: &mut Batch) {
    let mut common = common.iter().peekable();
    let mut last_row = None;
    for cell in own {
        while let Some(earlier) = common.next_if(|other| other.row < cell.row) {
            earlier.write(&mut last_row, batch);
        }
        cell.write(&mut last_row, batch);
    }
    for cell in common {
        cell.write(&mut last_row, batch);
    }
}

/// Fills a batch a column at a time and returns true, if every record has numbers of the same
/// signals and nothing else.
fn write_table(cells: &[Cell], batch: &mut Batch) -> bool {
    let number_in = |cell: &Cell| match cell.content {
        Content::Number(signal, number) => Some((signal, number)),
        _ => None,
    };
    let signal_in = |cell: &Cell| number_in(cell).map(|(signal, _)| signal);
    let width = cells
        .iter()
        .take_while(|cell| cell.row == cells[0].row)
        .count();
    let first = &cells[..width];
    let mut last_row = None;
    let is_like_first = |record: &[Cell]| {
        let is_alike = |(cell, model): (&Cell, &Cell)| {
            cell.row == record[0].row && signal_in(cell) == signal_in(model)
        };
        record.len() == width
            && last_row.replace(record[0].row) != Some(record[0].row)
            && record.iter().zip(first).all(is_alike)
    };
    let has_distinct_signals = first.iter().all(|cell| signal_in(cell).is_some())
        && first
            .array_windows()
            .all(|[cell, next]| signal_in(cell) != signal_in(next));
    if !has_distinct_signals || !cells.chunks(width).all(is_like_first) {
        return false;
    }

    let records = cells.chunks_exact(width);
    batch
        .times
        .extend(records.clone().map(|record| record[0].time));
    for (place, signal) in first.iter().filter_map(signal_in).enumerate() {
        let numbers = records
            .clone()
            .map(|record| number_in(&record[place]).map_or(f64::NAN, |(_, number)| number));
        let column = batch.column_mut(signal);
        column.rows.extend(0..records.len() as u32);
        match &mut column.values {
            Values::Numbers(own) => own.extend(numbers),
            Values::Mixed(own) => own.extend(numbers.map(Value::Number)),
        }
    }
    true
}

impl Cell {
    /// Appends the cell to a batch, and starts a row if it belongs to another record than the last.
    #[inline(always)]
    fn write(&self, last_row: &mut Option<u32>, batch: &mut Batch) {
        if last_row.replace(self.row) != Some(self.row) {
            batch.push_row(self.time);
        }
        let row = batch.times.len() as u32 - 1;
        match self.content {
            Content::Number(signal, number) => batch.column_mut(signal).push_number(row, number),
            Content::Other(signal, ref value) => {
                batch.column_mut(signal).push(row, Value::clone(value))
            }
            Content::Event(name) => batch.events.push(Event { row, name }),
            Content::Gap(until) => batch.gaps.push(Gap { row, until }),
        }
    }
}

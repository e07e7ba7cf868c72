//! Records that wait to be dealt out to the lanes.

use invigil_ingest::{Batch, Event, EventId, Gap, SignalId, Time, Value};
use serde::{Deserialize, Serialize};

use super::Layout;

pub(super) const EVERY_LANE: u32 = u32::MAX;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Pending {
    rows: Vec<Row>,
    cells: Vec<Cell>,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
struct Row {
    time: Time,
    lane: u32,
    /// Its place in `cells`.
    first_cell: u32,
    cell_count: u32,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
enum Cell {
    Sample(SignalId, Value),
    Event(EventId),
    /// Data is lost from this row's time up to this one.
    Gap(Time),
}

impl Pending {
    pub fn len(&self) -> usize {
        self.rows.len()
    }

    /// Keeps what the lanes read of a batch.
    pub fn push(&mut self, batch: &Batch, layout: &Layout, lane_of: impl Fn(usize) -> Option<u32>) {
        let columns = layout.columns.iter().map(|&signal| (signal, batch.column(signal), 0));
        let mut columns: Vec<_> = columns.filter(|(_, column, _)| !column.rows.is_empty()).collect();
        let (mut events, mut gaps) = (batch.events.iter().peekable(), batch.gaps.iter().peekable());
        for (&time, row) in batch.times.iter().zip(0..) {
            while let Some(gap) = gaps.next_if(|gap| gap.row <= row) {
                self.cells.push(Cell::Gap(gap.until));
                self.end_row(time, Some(EVERY_LANE));
            }
            while let Some(event) = events.next_if(|event| event.row <= row) {
                self.cells.extend(layout.events.contains(&event.name).then_some(Cell::Event(event.name)));
            }
            for (signal, column, next) in &mut columns {
                while column.rows.get(*next) == Some(&row) {
                    self.cells.push(Cell::Sample(*signal, column.values.get(*next)));
                    *next += 1;
                }
            }
            self.end_row(time, lane_of(row as usize));
        }
    }

    /// Makes a row of the cells that are in none yet.
    #[inline]
    fn end_row(&mut self, time: Time, lane: Option<u32>) {
        let first_cell = self.rows.last().map_or(0, |last| last.first_cell + last.cell_count);
        match (lane, self.cells.len() as u32 - first_cell) {
            (Some(lane), cell_count @ 1..) => self.rows.push(Row { time, lane, first_cell, cell_count }),
            _ => self.cells.truncate(first_cell as usize),
        }
    }

    /// Gives each lane that has any its records. The one after the last lane gets those that have no key.
    pub fn drain(&mut self, lanes: usize, batch: &mut Batch, mut visit: impl FnMut(usize, &Batch)) {
        let bucket = |row: &Row| (row.lane as usize).min(lanes);
        let mut starts = vec![0; lanes + 2];
        self.rows.iter().for_each(|row| starts[bucket(row) + 1] += 1);
        (0..=lanes).for_each(|lane| starts[lane + 1] += starts[lane]);
        let (mut sorted, mut next) = (self.rows.clone(), starts.clone());
        for row in &self.rows {
            sorted[next[bucket(row)]] = *row;
            next[bucket(row)] += 1;
        }
        let shared = &sorted[starts[lanes]..];
        for lane in 0..=lanes {
            let own = if lane < lanes { &sorted[starts[lane]..starts[lane + 1]] } else { &[] };
            if own.len() + shared.len() > 0 {
                batch.clear();
                let mut shared = shared.iter().peekable();
                for row in own {
                    while let Some(earlier) = shared.next_if(|other| other.first_cell < row.first_cell) {
                        self.write(earlier, batch);
                    }
                    self.write(row, batch);
                }
                shared.for_each(|row| self.write(row, batch));
                visit(lane, batch);
            }
        }
        self.rows.clear();
        self.cells.clear();
    }

    #[inline]
    fn write(&self, pending: &Row, batch: &mut Batch) {
        let row = batch.push_row(pending.time);
        for cell in &self.cells[pending.first_cell as usize..][..pending.cell_count as usize] {
            match *cell {
                Cell::Sample(signal, Value::Number(number)) => batch.column_mut(signal).push_number(row, number),
                Cell::Sample(signal, ref value) => batch.column_mut(signal).push(row, value.clone()),
                Cell::Event(name) => batch.events.push(Event { row, name }),
                Cell::Gap(until) => batch.gaps.push(Gap { row, until }),
            }
        }
    }
}

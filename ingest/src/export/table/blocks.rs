//! Gathers records into blocks with a column for each field. Events share the columns of fields
//! with the same name, as they do in CSV.

use std::io;

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use crate::export::lines::{Line, Lines, LossReport, plain_field};
use crate::model::reserved::{GAP_FIELD, NAME_FIELDS, UNORDERED, UNTIMED_FIELD};
use crate::model::{Batch, Catalog, Column, SignalId, Time, Value, Values};

/// The columns after the time that hold no field, in the order in which a table has them.
const OWN_COLUMNS: [&str; 3] = [NAME_FIELDS[0], UNTIMED_FIELD, GAP_FIELD];

/// Consecutive rows of a table.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct Block {
    pub times: Vec<Time>,
    /// The samples of each field, by its index. Fields past the end have none.
    pub fields: Vec<Samples>,
}

/// One field's values in a block.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct Samples {
    /// The row of each value, or `None` if every row has one.
    pub rows: Option<Vec<u32>>,
    pub values: Values,
}

/// Gathers records until its block is taken.
pub(super) struct BlockBuilder {
    /// Whether renamed signals get a row of their own and their plain names. That suits SQL, but
    /// separates them from their key.
    parts_renamed: bool,
    times: Vec<Time>,
    columns: IndexMap<String, Column, foldhash::fast::RandomState>,
}

impl BlockBuilder {
    pub fn new(parts_renamed: bool) -> BlockBuilder {
        let own = OWN_COLUMNS.map(|name| (name.to_owned(), Column::default()));
        BlockBuilder {
            parts_renamed,
            times: Vec::new(),
            columns: own.into_iter().collect(),
        }
    }

    pub fn field_name(&self, field: usize) -> &str {
        self.columns.get_index(field).map_or("", |(name, _)| name)
    }

    /// Returns the index of a field, which is added if it is new.
    pub fn field(&mut self, name: &str) -> usize {
        self.columns.get_index_of(name).unwrap_or_else(|| {
            let (index, _) = self.columns.insert_full(name.to_owned(), Column::default());
            index
        })
    }

    /// Adds a batch. `latest` is the time of the last record before this batch.
    pub fn push(&mut self, batch: &Batch, catalog: &Catalog, latest: Time) -> io::Result<()> {
        let has_only_samples = batch.events.is_empty()
            && batch.gaps.is_empty()
            && batch.untimed.is_empty()
            && batch.losses.is_empty();
        if has_only_samples {
            self.push_columns(batch, catalog);
            return Ok(());
        }

        let lines = Lines::new(batch, catalog);
        // Fields are added in the order of their first samples.
        let mut fields = vec![None; lines.keys.len()];
        lines.each(latest, |&(mut line)| {
            let renamed = self.parts_renamed.then(|| line.take_renamed()).flatten();
            for line in [Some(line), renamed].iter().flatten() {
                let row = self.start_row(line, batch.is_order_open);
                for (key, value) in line.cells() {
                    let field = *fields[key].get_or_insert_with(|| match &lines.keys[key] {
                        key if self.parts_renamed => self.field(&plain_field(key.field)),
                        key => self.field(&key.name()),
                    });
                    self.columns[field].push(row, value);
                }
            }
            Ok(())
        })
    }

    /// Adds unnamed records, in which each signal has a column to itself.
    fn push_columns(&mut self, batch: &Batch, catalog: &Catalog) {
        let mut filled: Vec<_> = batch.columns.iter().enumerate().collect();
        filled.retain(|(_, column)| !column.rows.is_empty());
        filled.sort_by_key(|(_, column)| column.rows[0]);
        for (signal, column) in filled {
            let field = self.field(&plain_field(
                catalog.signal_name(SignalId::from_index(signal)),
            ));
            self.columns[field].append(column, self.times.len() as u32);
        }
        self.times.extend_from_slice(&batch.times);
    }

    /// Adds a row with the line's time and its own columns, and returns its index.
    fn start_row(&mut self, line: &Line, is_order_open: bool) -> u32 {
        let row = self.times.len() as u32;
        self.times.push(line.time);
        let untimed = if is_order_open { UNORDERED } else { "true" };
        // A gap that does not end after it starts is of unknown extent.
        let gap_end = line.gap.map(|gap| match gap {
            LossReport::Until(until) => until,
            LossReport::Unbounded { .. } => line.time,
        });
        let own = [
            line.event.map(|event| Value::Text(event.into())),
            line.is_untimed.then(|| Value::Text(untimed.into())),
            gap_end.map(|time| Value::from_integer(time.into())),
        ];
        for (field, value) in own.into_iter().enumerate() {
            if let Some(value) = value {
                self.columns[field].push(row, value);
            }
        }
        row
    }

    /// Returns how many rows the block has, and how many fields all blocks so far have had.
    pub fn size(&self) -> (usize, usize) {
        (self.times.len(), self.columns.len())
    }

    /// Returns the records so far as a block, and starts a new one.
    pub fn take(&mut self) -> Block {
        let rows = self.times.len();
        let fields = self
            .columns
            .values_mut()
            .map(|column| take_samples(column, rows));
        Block {
            fields: fields.collect(),
            times: std::mem::replace(&mut self.times, Vec::with_capacity(rows + rows / 8)),
        }
    }
}

/// Empties a column of a block with that many rows. Of two samples in one row, the later counts.
fn take_samples(column: &mut Column, block_rows: usize) -> Samples {
    let pairs = column.rows.array_windows();
    if pairs.fold(false, |has_repeat, [row, next]| has_repeat | (row == next)) {
        let all = std::mem::take(column);
        for (index, &row) in all.rows.iter().enumerate() {
            if all.rows.get(index + 1) != Some(&row) {
                column.push(row, all.values.get(index));
            }
        }
    }

    let count = column.rows.len();
    let room = Values::Numbers(Vec::with_capacity(count + count / 8));
    let samples = Samples {
        rows: (count < block_rows).then(|| column.rows.clone()),
        values: std::mem::replace(&mut column.values, room),
    };
    column.rows.clear();
    samples
}

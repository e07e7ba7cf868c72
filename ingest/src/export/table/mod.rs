//! A whole run as a table, with an optional column for each field.
//!
//! A column's type depends on all its values, so the records wait in `blocks`, of which all but the
//! first few are in a temporary file. `types` then converts each block, and `parquet` can write it
//! as a row group.

mod blocks;
mod parquet;
mod types;

use std::io;

use blocks::{Block, BlockBuilder, Samples};
use types::{ColumnType, FieldStatistics};
pub use types::{TypedCells, TypedValues};

use super::spool::Spool;
use crate::formats::Storage;
use crate::model::reserved::TIME_FIELD;
use crate::model::{Batch, Catalog, Description, LOG_FIELD, Time, Value, Values};

/// A block ends at this many rows.
const BLOCK_ROWS: usize = 60_000;
/// A block also ends at this many cells, with the empty ones counted.
const BLOCK_CELLS: usize = 8 << 20;
/// The name of the column of seconds that SQL gets.
const SECONDS_COLUMN: &str = "time";

/// What a table is made for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum TablePurpose {
    /// The table is to be read back as the same run.
    Log,
    /// The table is to be queried. An unknown value is null, as NaN would be the greatest number,
    /// and there is a column `time` in seconds.
    Sql,
}

impl TablePurpose {
    /// Returns how many values are kept in memory. A query needs them there in the end.
    fn values_in_memory(self) -> u64 {
        match self {
            TablePurpose::Log => 0,
            TablePurpose::Sql => 32 << 20,
        }
    }
}

/// Takes the batches of a run, and then gives them as typed columns.
pub struct RunTable {
    purpose: TablePurpose,
    builder: BlockBuilder,
    /// The first block, and those after it for which there is room.
    kept: Vec<Block>,
    spool: Spool,
    /// The statistics of each field, by its index.
    fields: Vec<FieldStatistics>,
    rows: u64,
}

/// A column of the table.
struct TableColumn {
    name: String,
    content: Content,
}

#[derive(Clone, Copy)]
enum Content {
    Nanoseconds,
    Seconds,
    /// Those values of the field with this index that are of one type.
    Field(usize, ColumnType),
}

impl RunTable {
    pub fn new(purpose: TablePurpose) -> RunTable {
        RunTable {
            purpose,
            builder: BlockBuilder::new(purpose == TablePurpose::Sql),
            kept: Vec::new(),
            spool: Spool::default(),
            fields: Vec::new(),
            rows: 0,
        }
    }

    /// Adds a batch. `latest` is the time of the last record before this batch.
    pub fn push(&mut self, batch: &Batch, catalog: &Catalog, latest: Time) -> io::Result<()> {
        self.builder.push(batch, catalog, latest)?;
        let (rows, columns) = self.builder.size();
        if rows >= BLOCK_ROWS || rows * columns >= BLOCK_CELLS {
            self.end_block()?;
        }
        Ok(())
    }

    /// Ends the table. A log gets the description in its first row.
    pub fn finish(&mut self, description: &Description) -> io::Result<()> {
        self.end_block()?;
        if self.purpose == TablePurpose::Log
            && !description.is_empty()
            && let Some(first) = self.kept.first_mut()
        {
            let json = Value::Text(description.to_json().to_string().into());
            let values = Values::Mixed(vec![json]);
            let field = self.builder.field(LOG_FIELD);
            self.fields.resize_with(field + 1, FieldStatistics::default);
            self.fields[field].add(&values);
            first.fields.resize_with(field, Samples::default);
            first.fields.push(Samples {
                rows: Some(vec![0]),
                values,
            });
        }
        Ok(())
    }

    /// Stores the rows so far, and counts the types of their values.
    fn end_block(&mut self) -> io::Result<()> {
        let block = self.builder.take();
        if block.times.is_empty() {
            return Ok(());
        }
        self.rows += block.times.len() as u64;
        self.fields
            .resize_with(block.fields.len(), FieldStatistics::default);
        for (statistics, samples) in self.fields.iter_mut().zip(&block.fields) {
            statistics.add(&samples.values);
        }

        if self.kept.is_empty() || self.values() <= self.purpose.values_in_memory() {
            self.kept.push(block);
            return Ok(());
        }
        self.spool.push(&block)
    }

    /// Returns how many times and samples the table has.
    pub fn values(&self) -> u64 {
        self.rows
            + self
                .fields
                .iter()
                .map(FieldStatistics::samples)
                .sum::<u64>()
    }

    pub fn rows(&self) -> u64 {
        self.rows
    }

    /// Returns the name and the type of each column.
    pub fn schema(&self) -> Vec<(String, Storage)> {
        let columns = self.columns().into_iter();
        columns
            .map(|column| (column.name, column.content.storage()))
            .collect()
    }

    /// Lists the columns. A field has one for each type of value that it has had.
    fn columns(&self) -> Vec<TableColumn> {
        let column = |name: &str, content| TableColumn {
            name: name.to_owned(),
            content,
        };
        let mut columns = vec![column(TIME_FIELD, Content::Nanoseconds)];
        for (field, statistics) in self.fields.iter().enumerate() {
            let types = statistics.column_types(self.purpose == TablePurpose::Log);
            for (index, kind) in types.into_iter().enumerate() {
                let prefix = if index == 0 {
                    ""
                } else {
                    kind.storage.prefix()
                };
                let name = format!("{prefix}{}", self.builder.field_name(field));
                columns.push(column(&name, Content::Field(field, kind)));
            }
        }
        let has_own_time = columns.iter().any(|column| column.name == SECONDS_COLUMN);
        if self.purpose == TablePurpose::Sql && !has_own_time {
            columns.insert(0, column(SECONDS_COLUMN, Content::Seconds));
        }
        columns
    }

    /// Hands `take` each block's number of rows, and a function that gives its cells in the column
    /// with some index. Each block's memory is freed as soon as it has been taken.
    pub fn each_block(
        self,
        mut take: impl for<'b> FnMut(usize, &(dyn Fn(usize) -> TypedCells<'b> + Sync)) -> io::Result<()>,
    ) -> io::Result<()> {
        let columns = self.columns();
        let mut convert = |block: Block| {
            take(block.times.len(), &|column| {
                columns[column].content.cells(&block)
            })
        };
        self.kept.into_iter().try_for_each(&mut convert)?;
        self.spool.each(convert)
    }
}

impl Content {
    fn storage(self) -> Storage {
        match self {
            Content::Nanoseconds => Storage::Integer,
            Content::Seconds => Storage::Float,
            Content::Field(_, kind) => kind.storage,
        }
    }

    fn cells(self, block: &Block) -> TypedCells<'_> {
        static NO_SAMPLES: Samples = Samples {
            rows: Some(Vec::new()),
            values: Values::Numbers(Vec::new()),
        };
        let values = match self {
            Content::Nanoseconds => TypedValues::Integers((&block.times).into()),
            Content::Seconds => {
                TypedValues::Floats(block.times.iter().map(|&time| time as f64 / 1e9).collect())
            }
            Content::Field(field, kind) => {
                let samples = block.fields.get(field);
                let filled = samples.filter(|samples| samples.values.count() > 0);
                return kind.cells(filled.unwrap_or(&NO_SAMPLES));
            }
        };
        TypedCells { rows: None, values }
    }
}

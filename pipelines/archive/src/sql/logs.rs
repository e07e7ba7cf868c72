//! Makes a table of a log.

use std::io;

use indexmap::IndexSet;
use invigil_ingest::{Catalog, RunTable, Storage, TypedCells, TypedValues, plain_field};
use polars::prelude::*;

use crate::frame::{io_error, scan};

/// A table with more cells than this is held compressed.
const MOST_PLAIN_CELLS: u64 = 128 << 20;
/// So is a table with more cells than this, if few of them are filled.
const MOST_SPARSE_CELLS: u64 = 8 << 20;

/// A log that has been read.
pub(super) struct LogTable {
    pub frame: LazyFrame,
    /// The names of all the log's columns, whether they were read or not.
    pub all_columns: SchemaRef,
}

impl LogTable {
    pub fn new(table: RunTable, catalog: &Catalog) -> io::Result<LogTable> {
        let field_of = |name: &str| {
            let event = catalog
                .signal(name)
                .and_then(|signal| catalog.event_of(signal));
            let start = event.map_or(0, |event| catalog.event_name(event).len() + 1);
            plain_field(&name[start..]).into_owned()
        };
        let fields: IndexSet<_> = catalog.seen_signals().map(field_of).collect();
        let own = table.schema().into_iter().map(|(name, _)| name);
        let names = own
            .filter(|name| !fields.contains(name))
            .chain(fields.clone());
        Ok(LogTable {
            all_columns: Arc::new(
                names
                    .map(|name| (PlSmallStr::from(name), DataType::Null))
                    .collect(),
            ),
            frame: frame_of(table, catalog)?,
        })
    }
}

fn frame_of(table: RunTable, catalog: &Catalog) -> io::Result<LazyFrame> {
    let schema = table.schema();
    let cells = table.rows() * schema.len() as u64;
    if cells > MOST_PLAIN_CELLS || cells > MOST_SPARSE_CELLS.max(4 * table.values()) {
        // Each null of a frame takes as much memory as a value. Polars unpacks only what it needs.
        let mut bytes = Vec::new();
        table.write_parquet(&mut bytes)?;
        return scan(&[bytes.into()]).map_err(io_error);
    }

    let rows = table.rows() as usize;
    let mut columns = Vec::new();
    for (index, (name, storage)) in schema.iter().enumerate() {
        // Counting the rows takes some column.
        let is_last_chance = columns.is_empty() && index + 1 == schema.len();
        if catalog.is_mentioned(name) || is_last_chance {
            columns.push((index, Series::new_empty(name.into(), &data_type(*storage))));
        }
    }
    table.each_block(|rows, cells_of| {
        for (index, column) in &mut columns {
            column
                .append_owned(series(cells_of(*index), rows))
                .map_err(io_error)?;
        }
        Ok(())
    })?;
    let frame = DataFrame::new(
        rows,
        columns
            .into_iter()
            .map(|(_, column)| column.into())
            .collect(),
    );
    Ok(frame.map_err(io_error)?.lazy())
}

fn data_type(storage: Storage) -> DataType {
    match storage {
        Storage::Integer => DataType::Int64,
        Storage::Unsigned => DataType::UInt64,
        Storage::Float => DataType::Float64,
        Storage::Bool => DataType::Boolean,
        Storage::Text => DataType::String,
    }
}

/// Converts a block's cells to a series of that many rows.
fn series(cells: TypedCells, rows: usize) -> Series {
    let filled = cells.rows.as_deref();
    match cells.values {
        TypedValues::Integers(values) => spread(&values, filled, rows),
        TypedValues::Unsigned(values) => spread(&values, filled, rows),
        TypedValues::Floats(values) => spread(&values, filled, rows),
        TypedValues::Bools(values) => spread(&values, filled, rows),
        TypedValues::Texts(values) => spread(&values, filled, rows),
    }
}

/// Puts the values in the `filled` rows, or else in all.
fn spread<T: Copy>(values: &[T], filled: Option<&[u32]>, rows: usize) -> Series
where
    Series: for<'a> NamedFrom<&'a [T], [T]> + NamedFrom<Vec<Option<T>>, [Option<T>]>,
{
    let Some(filled) = filled else {
        return <Series as NamedFrom<_, [T]>>::new(PlSmallStr::EMPTY, values);
    };
    let mut cells = vec![None; rows];
    for (&row, &value) in filled.iter().zip(values) {
        cells[row as usize] = Some(value);
    }
    <Series as NamedFrom<_, [Option<T>]>>::new(PlSmallStr::EMPTY, cells)
}

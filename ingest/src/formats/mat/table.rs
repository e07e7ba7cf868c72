//! Reads the wanted signals of one group, a block of rows at a time.

use std::io::Write;

use foldhash::HashMap;
use indexmap::IndexMap;
use tempfile::SpooledTempFile;

use super::cursor::{Cursor, Storage};
use super::plan::{Constant, Group, Series, Strip, negated};
use super::variable::Place;
use crate::formats::{Field, FieldKind, ProgressCallback, Request, RowBlock, Table};
use crate::model::reserved::PLAIN_PREFIX;
use crate::model::{Column, InputError, TimeUnit, Value, Values};

/// About this many samples are in memory at once, over all groups.
const SAMPLES_AT_ONCE: usize = 1 << 19;
const MAX_BLOCK_ROWS: u64 = 16_384;
/// A strip is read in pieces of about this size, which fit the processor's cache.
const PIECE_BYTES: u64 = 256 << 10;
/// Each of these takes about 80 kB.
const MAX_INFLATING_CURSORS: usize = 256;
/// What has to be inflated beforehand goes to a temporary file, if it is more than this.
const MAX_SPOOL_IN_MEMORY: usize = 16 << 20;
/// Below this many seconds, a float can tell nanoseconds apart.
const FINE_TIMES: f64 = 1e6;

/// A strip, and the table's columns that are in it.
struct StripReader {
    strip: Strip,
    cursor: Cursor,
    /// The indices of those columns.
    columns: Vec<usize>,
}

pub(super) struct GroupTable {
    fields: Vec<Field>,
    /// What each field is read from. The time comes first, if there is one.
    columns: Vec<Series>,
    readers: Vec<StripReader>,
    closing: Vec<Constant>,
    has_time: bool,
    is_in_seconds: bool,
    rows: u64,
    rows_read: u64,
    block_rows: u64,
    shared: TableOptions,
}

/// What holds for all of a file's tables.
#[derive(Clone)]
pub(super) struct TableOptions {
    /// Whether the file is known to be cut, so that data may end early.
    pub is_cut: bool,
    pub on_progress: Option<ProgressCallback>,
    /// How many bytes of the file one row of a group counts for.
    pub bytes_per_row: f64,
}

/// Returns a table for each group, with all the signals that are left in it.
pub(super) fn open_tables(
    groups: Vec<Group>,
    storage: &Storage,
    options: &TableOptions,
) -> Result<Vec<GroupTable>, InputError> {
    let mut strips = IndexMap::new();
    for (number, group) in groups.iter().enumerate() {
        for (column, series) in group.time.iter().chain(&group.series).enumerate() {
            let key = (number, series.strip.place.clone());
            let (_, columns) = strips
                .entry(key)
                .or_insert((series.strip.clone(), Vec::new()));
            columns.push(column);
        }
    }
    let extents = strips.iter().map(|((number, place), (strip, _))| Extent {
        place,
        size: groups[*number].rows.saturating_mul(strip.row_bytes()),
    });
    let cursors = open_cursors(&extents.collect::<Vec<_>>(), storage)?;

    let all_columns: usize = groups.iter().map(|group| 1 + group.series.len()).sum();
    let block_rows = ((SAMPLES_AT_ONCE / all_columns.max(1)) as u64).clamp(1, MAX_BLOCK_ROWS);
    let tables = groups
        .into_iter()
        .map(|group| GroupTable::new(group, block_rows, options));
    let mut tables: Vec<_> = tables.collect();
    for (((number, _), (strip, columns)), cursor) in strips.into_iter().zip(cursors) {
        tables[number].readers.push(StripReader {
            strip,
            cursor,
            columns,
        });
    }
    Ok(tables)
}

/// Bytes that are to be read from their start to their end.
struct Extent<'a> {
    place: &'a Place,
    size: u64,
}

/// Returns a cursor for each extent.
///
/// Compressed data can only be read from its start. So where a variable has several extents, it is
/// inflated once beforehand, and they are copied to a spool.
fn open_cursors(extents: &[Extent], storage: &Storage) -> Result<Vec<Cursor>, InputError> {
    let mut by_variable = IndexMap::<_, Vec<usize>>::new();
    for (index, extent) in extents.iter().enumerate() {
        if let Some(stretch) = &extent.place.compressed {
            by_variable.entry(stretch).or_default().push(index);
        }
    }

    let mut spool = Spool {
        file: SpooledTempFile::new(MAX_SPOOL_IN_MEMORY),
        size: 0,
    };
    let mut copies = HashMap::default();
    for (number, (stretch, indices)) in by_variable.into_iter().enumerate() {
        if indices.len() == 1 && number < MAX_INFLATING_CURSORS {
            continue;
        }
        let mut own: Vec<_> = indices.into_iter().map(|index| &extents[index]).collect();
        own.sort_by_key(|extent| extent.place.offset);
        let mut cursor = storage.inflating_cursor(stretch.clone());
        for extent in own {
            let start = spool.size;
            cursor.skip_to(extent.place.offset)?;
            spool.copy(&mut cursor, extent.size)?;
            copies.insert(extent.place, start..spool.size);
        }
        cursor.verify()?;
    }

    let spooled = Storage::new(spool.file, spool.size);
    let cursors = extents.iter().map(|extent| match copies.get(extent.place) {
        Some(copy) => Ok(spooled.unbuffered_cursor(copy.clone())),
        None => extent.place.cursor(storage),
    });
    cursors.collect()
}

struct Spool {
    file: SpooledTempFile,
    size: u64,
}

impl Spool {
    /// Appends the cursor's next bytes, as far as there are any.
    fn copy(&mut self, cursor: &mut Cursor, mut count: u64) -> Result<(), InputError> {
        let mut bytes = Vec::new();
        while count > 0 {
            cursor.read_up_to(count.min(PIECE_BYTES) as usize, &mut bytes)?;
            if bytes.is_empty() {
                break;
            }
            self.file.write_all(&bytes).map_err(|error| {
                let message =
                    format!("its variables cannot be unpacked to a temporary file: {error}");
                InputError::new(message, "make room in TMPDIR, or save them with `-v6`")
            })?;
            self.size += bytes.len() as u64;
            count -= bytes.len() as u64;
        }
        Ok(())
    }
}

/// Returns a column's name for a signal, which takes away any special meaning of the signal's name.
fn column_name(signal: &str) -> String {
    format!("{PLAIN_PREFIX}{signal}")
}

impl GroupTable {
    fn new(group: Group, block_rows: u64, options: &TableOptions) -> GroupTable {
        let time_name = group.time.iter().map(|time| time.name.clone());
        let names = time_name.chain(group.series.iter().map(|one| column_name(&one.name)));
        let field = |name| Field {
            name,
            kind: FieldKind::Number,
        };
        GroupTable {
            fields: names.map(field).collect(),
            has_time: group.time.is_some(),
            is_in_seconds: matches!(group.time_unit, None | Some(TimeUnit::Seconds)),
            columns: group.time.into_iter().chain(group.series).collect(),
            readers: Vec::new(),
            closing: group.closing,
            rows: group.rows,
            rows_read: 0,
            block_rows,
            shared: options.clone(),
        }
    }

    /// Reads the next rows of every column. One that the file's end cuts has fewer.
    fn read_columns(&mut self, rows: u64) -> Result<Vec<Values>, InputError> {
        let mut columns = vec![Values::default(); self.columns.len()];
        let mut bytes = Vec::new();
        for reader in &mut self.readers {
            let Strip {
                encoding, width, ..
            } = reader.strip;
            let row_bytes = reader.strip.row_bytes();
            let mut left = rows;
            while left > 0 {
                let piece_rows = left.min((PIECE_BYTES / row_bytes).max(1));
                let size = (piece_rows * row_bytes) as usize;
                reader.cursor.read_up_to(size, &mut bytes)?;
                if bytes.len() < size && !self.shared.is_cut {
                    return Err(reader.cursor.damage("a variable has too few values"));
                }
                for &column in &reader.columns {
                    let piece = encoding.column(&bytes, width, self.columns[column].index);
                    append(&mut columns[column], piece);
                }
                left = if bytes.len() < size {
                    0
                } else {
                    left - piece_rows
                };
            }
        }
        Ok(columns)
    }

    /// Verifies what has been read, once that is everything.
    fn finish(&mut self) -> Result<(), InputError> {
        let mut readers = std::mem::take(&mut self.readers).into_iter();
        readers.try_for_each(|mut reader| reader.cursor.verify())
    }
}

fn append(values: &mut Values, piece: Values) {
    match (&mut *values, piece) {
        (own, piece) if own.count() == 0 => *own = piece,
        (Values::Numbers(own), Values::Numbers(numbers)) => own.extend(numbers),
        (own, piece) => (0..piece.count()).for_each(|index| own.push(piece.get(index))),
    }
}

fn negate(values: &mut Values) {
    for index in 0..values.count() {
        values.set(index, negated(&values.get(index)));
    }
}

/// Rounds seconds to whole nanoseconds. The clock would do so too, but far more slowly.
fn round_times(times: &mut Values) {
    if let Values::Numbers(times) = times {
        for time in times.iter_mut().filter(|time| time.abs() < FINE_TIMES) {
            *time = (*time * 1e9 + 0.5f64.copysign(*time)) as i64 as f64 / 1e9;
        }
    }
}

/// Returns a column whose first rows have the values, of which there may be too many.
fn column_of(mut values: Values, rows: usize) -> Column {
    match &mut values {
        Values::Numbers(numbers) => numbers.truncate(rows),
        Values::Mixed(mixed) => mixed.truncate(rows),
    }
    // A signal that is cut short is unknown from there on.
    if values.count() < rows {
        values.push(Value::UNKNOWN);
    }
    Column {
        rows: (0..values.count() as u32).collect(),
        values,
    }
}

impl Table for GroupTable {
    fn fields(&self) -> &[Field] {
        &self.fields
    }

    fn read(&mut self, _: &Request) -> Result<Option<RowBlock>, InputError> {
        let wanted_rows = self.block_rows.min(self.rows - self.rows_read);
        let mut columns = self.read_columns(wanted_rows)?;
        let rows = match self.has_time {
            true => columns[0].count(),
            false => columns.iter().map(Values::count).max().unwrap_or(0),
        };
        if rows == 0 {
            return self.finish().map(|()| None);
        }
        self.rows_read += rows as u64;
        if let Some(on_progress) = &self.shared.on_progress {
            on_progress((rows as f64 * self.shared.bytes_per_row) as u64);
        }

        for (values, series) in columns.iter_mut().zip(&self.columns) {
            if series.is_negated {
                negate(values);
            }
        }
        if self.has_time && self.is_in_seconds {
            round_times(&mut columns[0]);
        }
        let named = self.fields.iter().zip(columns);
        let named = named.map(|(field, values)| (field.name.clone(), column_of(values, rows)));
        let mut block = RowBlock {
            rows: rows as u32,
            columns: named.collect(),
        };
        if self.rows_read == self.rows && self.rows > 1 {
            for Constant { name, value } in self.closing.drain(..) {
                let mut column = Column::default();
                column.push(block.rows - 1, value);
                block.columns.push((column_name(&name), column));
            }
        }
        Ok(Some(block))
    }
}

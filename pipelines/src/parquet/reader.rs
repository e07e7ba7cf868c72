//! Reads the wanted columns of a Parquet file, a part of a row group at a time.

use std::collections::VecDeque;
use std::fs::File;

use invigil_ingest::{Field, FieldKind, Problem, Request, Sheet, Table, Value};
use polars::io::parquet::read::infer_schema;
use polars::prelude::*;

use super::hints::Hints;
use super::{cells, guarded};
use crate::progress::Progress;

/// How many cells are decompressed at once, whatever the size of a row group.
const HELD_CELLS: usize = 8 << 20;
/// Few enough that a batch stays in the processor's cache.
const SHEET_ROWS: usize = 4096;

pub struct Reader<'a> {
    file: File,
    /// Each with the metadata of a file that has it alone, since Polars goes through all that a file has on every read.
    row_groups: VecDeque<FileMetadataRef>,
    /// Of the first of those.
    rows_taken: usize,
    rows_given: i128,
    fields: Vec<Field>,
    /// For each field, the column that it is part of.
    columns: Vec<usize>,
    hints: Hints,
    held: DataFrame,
    progress: Option<&'a Progress>,
}

fn damaged(error: &PolarsError) -> Problem {
    let reason = error.to_string();
    let reason = reason.lines().next().unwrap_or_default();
    Problem::new(format!("it is not whole Parquet ({reason})"), "restore it, or wait until its writer has closed it")
}

impl<'a> Reader<'a> {
    pub fn new(file: File, progress: Option<&'a Progress>) -> Result<Reader<'a>, Problem> {
        guarded(|| Reader::open(file, progress)).map_err(|error| damaged(&error))
    }

    fn open(file: File, progress: Option<&'a Progress>) -> PolarsResult<Reader<'a>> {
        let mut metadata = (**ParquetReader::new(file.try_clone()?).get_metadata()?).clone();
        let (hints, mut fields, mut columns) = (Hints::take(&mut metadata)?, Vec::new(), Vec::new());
        for (column, field) in infer_schema(&metadata)?.iter_values().enumerate() {
            match guarded(|| Ok(DataType::from_arrow_field(field))) {
                Ok(kind) if !matches!(kind, DataType::Decimal(39.., _)) => {
                    cells::list_fields(&field.name, &kind, &hints, &mut fields)
                }
                _ => fields.push(Field { name: field.name.to_string(), kind: FieldKind::Unreadable }),
            }
            columns.resize(fields.len(), column);
        }
        fields.extend(hints.index.iter().map(|index| Field { name: index.name.clone(), kind: FieldKind::Plain }));
        let groups = std::mem::take(&mut metadata.row_groups);
        let rows = groups.iter().fold(0usize, |sum, group| sum.saturating_add(group.num_rows()));
        polars_ensure!(rows == metadata.num_rows, ComputeError: "its row groups have {} rows, not {}", rows, metadata.num_rows);
        let alone = groups.into_iter().map(|group| FileMetadata {
            num_rows: group.num_rows(),
            row_groups: vec![group],
            ..metadata.clone()
        });
        let row_groups = alone.filter(|group| group.num_rows > 0).map(Arc::new).collect();
        Ok(Reader { file, row_groups, rows_taken: 0, rows_given: 0, fields, columns, hints, held: DataFrame::empty(), progress })
    }

    fn hold_more(&mut self, request: &Request) -> PolarsResult<()> {
        let Some(group) = self.row_groups.front().cloned() else { return Ok(()) };
        let mut wanted: Vec<_> =
            self.columns.iter().zip(&request.is_wanted).filter(|(_, is)| **is).map(|(&column, _)| column).collect();
        wanted.dedup();
        let rows = (HELD_CELLS / wanted.len().max(1)).max(SHEET_ROWS).min(group.num_rows - self.rows_taken);
        let mut reader = ParquetReader::new(self.file.try_clone()?).read_parallel(ParallelStrategy::None);
        reader.set_metadata(group.clone());
        self.held = reader.with_projection(Some(wanted)).with_slice(Some((self.rows_taken, rows))).finish()?;
        let is_whole = self.held.height() == rows && self.held.columns().iter().all(|column| column.len() == rows);
        polars_ensure!(is_whole, ComputeError: "a row group lacks some of its rows");
        self.rows_taken += rows;
        if self.rows_taken == group.num_rows {
            self.progress.inspect(|progress| progress.advance(group.row_groups[0].compressed_size() as u64));
            (_, self.rows_taken) = (self.row_groups.pop_front(), 0);
        }
        Ok(())
    }

    fn next_sheet(&mut self, request: &Request) -> PolarsResult<Option<Sheet>> {
        if self.held.height() == 0 {
            self.hold_more(request)?;
        }
        let (front, rest) = self.held.split_at(SHEET_ROWS.min(self.held.height()) as i64);
        let (mut sheet, rows) =
            (Sheet { rows: front.height() as u32, columns: Vec::new() }, Vec::from_iter(0..front.height() as u32));
        self.held = rest;
        for column in front.columns() {
            cells::flatten(column.name(), column.as_materialized_series(), &rows, (request, &self.hints), &mut sheet.columns)?;
        }
        if let Some(index) = &self.hints.index {
            let (mut column, at) =
                (invigil_ingest::Column::default(), |row| i128::from(index.start) + row * i128::from(index.step));
            rows.iter().for_each(|&row| column.push(row, Value::from_integer(at(self.rows_given + i128::from(row)))));
            sheet.columns.push((index.name.clone(), column));
        }
        self.rows_given += i128::from(sheet.rows);
        Ok(Some(sheet).filter(|sheet| sheet.rows > 0))
    }
}

impl Table for Reader<'_> {
    fn fields(&self) -> &[Field] {
        &self.fields
    }

    fn read(&mut self, request: &Request) -> Result<Option<Sheet>, Problem> {
        guarded(|| self.next_sheet(request)).map_err(|error| damaged(&error))
    }
}

//! Reads the wanted columns of a Parquet file, a part of a row group at a time.

use std::collections::VecDeque;
use std::fs::File;

use invigil_ingest::{Field, Problem, Request, Sheet, Table};
use polars::prelude::*;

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
    rows_taken: usize,
    fields: Vec<Field>,
    /// For each field, the column that it is part of.
    columns: Vec<usize>,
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
        let open = || {
            let mut reader = ParquetReader::new(file.try_clone()?);
            let (schema, mut metadata) = (Schema::from_arrow_schema(&*reader.schema()?), (**reader.get_metadata()?).clone());
            let row_groups = std::mem::take(&mut metadata.row_groups).into_iter();
            let alone =
                row_groups.map(|group| FileMetadata { num_rows: group.num_rows(), row_groups: vec![group], ..metadata.clone() });
            Ok((schema, alone.filter(|group| group.num_rows > 0).map(Arc::new).collect()))
        };
        let (schema, row_groups) = guarded(open).map_err(|error| damaged(&error))?;
        let (mut fields, mut columns) = (Vec::new(), Vec::new());
        for (column, (name, kind)) in schema.iter().enumerate() {
            cells::list_fields(name, kind, &mut fields);
            columns.resize(fields.len(), column);
        }
        Ok(Reader { file, row_groups, rows_taken: 0, fields, columns, held: DataFrame::empty(), progress })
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
        polars_ensure!(self.held.height() == rows, ComputeError: "a row group lacks some of its rows");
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
            cells::flatten(column.name(), column.as_materialized_series(), &rows, request, &mut sheet.columns)?;
        }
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

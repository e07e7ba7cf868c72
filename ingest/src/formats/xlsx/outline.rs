//! Looks at a sheet's first rows, to learn whether it has a table and where that lies.

use super::merged;
use super::render::{Body, Renderer};
use super::rows::{Cell, Content, Row, RowReader};
use super::{Workbook, unreadable};
use crate::formats::csv::{HeaderOutline, header_outline};
use crate::model::InputError;
use crate::parse::InputOptions;
use crate::parse::clock::CellKind;

/// So many rows are looked at first, and then four times as many, until the header is found.
const FIRST_ROWS: usize = 256;
/// The search for a header gives up after this many bytes of cells.
const MAX_SAMPLE_BYTES: usize = 32 << 20;

/// A sheet's table.
pub(super) struct Outline {
    /// The first rows of the sheet.
    rows: Vec<Row>,
    renderer: Renderer,
    header: HeaderOutline,
}

/// What a sheet holds.
pub(super) enum Finding {
    Empty,
    /// It has cells, but no table with times.
    NoTable {
        reason: InputError,
        /// How many cells its first row has, if that starts with a number or a time.
        headless_width: Option<usize>,
    },
    Table(Box<Outline>),
}

fn too_much_above_the_header() -> InputError {
    InputError::new(
        format!(
            "no header was found in the first {} MiB of cells",
            MAX_SAMPLE_BYTES >> 20
        ),
        "name the time with --time-field",
    )
}

/// Returns about how much memory a row takes.
fn size_of_row(row: &Row) -> usize {
    let texts = row.cells.iter().map(|cell| match &cell.content {
        Content::Text(text) => text.len(),
        _ => 0,
    });
    size_of_val(&row.cells[..]) + texts.sum::<usize>()
}

pub(super) fn examine(
    workbook: &mut Workbook,
    sheet: &str,
    options: &InputOptions,
) -> Result<Finding, InputError> {
    let mut reader = RowReader::new(workbook, sheet)?;
    let mut rows = Vec::new();
    let mut size = 0;
    let mut at_end = false;
    loop {
        let wanted = FIRST_ROWS.max(4 * rows.len());
        while !at_end && rows.len() < wanted && size < MAX_SAMPLE_BYTES {
            let mut row = Row::default();
            at_end = !reader.read(&mut row)?;
            size += size_of_row(&row);
            rows.extend((!at_end).then_some(row));
        }
        if rows.is_empty() {
            return Ok(Finding::Empty);
        }

        let renderer = Renderer::fitted_to(&rows);
        let (text, is_whole) = render(&rows, renderer.clone());
        // A sample that may grow no further is searched as if it were the whole sheet.
        let is_last = at_end || size >= MAX_SAMPLE_BYTES || !is_whole;
        match header_outline(&text, is_last, options) {
            Ok(Some(header)) => {
                return Ok(Finding::Table(Box::new(Outline {
                    rows,
                    renderer,
                    header,
                })));
            }
            Ok(None) if is_last => return Ok(no_table(too_much_above_the_header(), &rows[0])),
            Ok(None) => {}
            Err(problem) => return Ok(no_table(problem, &rows[0])),
        }
    }
}

fn no_table(reason: InputError, first_row: &Row) -> Finding {
    let is_record = matches!(
        first_row.cells[0].content,
        Content::Number(_) | Content::Time(_)
    );
    Finding::NoTable {
        reason,
        headless_width: is_record.then_some(first_row.cells.len()),
    }
}

/// Returns the rows' lines, and whether those are all of them.
fn render(rows: &[Row], mut renderer: Renderer) -> (Vec<u8>, bool) {
    let mut text = Vec::new();
    for row in rows {
        while !renderer.write_line(row, &mut text) {}
        if text.len() > MAX_SAMPLE_BYTES {
            return (text, false);
        }
    }
    (text, true)
}

impl Outline {
    /// Returns how many columns the header names.
    pub fn width(&self) -> usize {
        self.header.width
    }

    /// Returns how many of the first rows lie below the header, and have what could be a time.
    pub fn timed_rows(&self, options: &InputOptions) -> usize {
        let is_time = |cell: &Cell| match &cell.content {
            Content::Number(_) | Content::Time(_) => true,
            Content::Text(text) => {
                let text = text.replace(',', ".");
                CellKind::of(text.as_bytes(), options.time_format.as_ref()).is_time()
            }
            _ => false,
        };
        let is_timed = |row: &&Row| match self.header.time_columns[..] {
            [only] => row
                .get(self.renderer.first_column + only)
                .is_some_and(is_time),
            // A part of a time may be anything, and rows that are spaced by a period have none.
            ref parts => parts
                .iter()
                .all(|part| row.get(self.renderer.first_column + part).is_some()),
        };
        let body = self
            .rows
            .iter()
            .filter(|row| row.number >= self.header.next_line);
        body.filter(is_timed).count()
    }

    /// Returns the renderer for the whole sheet.
    pub fn into_renderer(
        self,
        workbook: &mut Workbook,
        sheet: &str,
    ) -> Result<Renderer, InputError> {
        let Outline {
            rows,
            mut renderer,
            header,
        } = self;
        let header_rows = &rows[..rows.partition_point(|row| row.number < header.next_line)];
        let names = header_rows.len().checked_sub(header.further_lines + 1);
        let mut width = header.width;
        // Merged cells are listed after all the rows, so they are read only if a name is missing.
        if let Some(names) = names.filter(|&names| header_rows[names].cells.len() < renderer.width)
        {
            let merges = workbook
                .merge_cells_by_sheet_name(sheet)
                .map_err(unreadable)?;
            renderer.replacements =
                merged::rename(&rows[names], header_rows.get(names + 1), &merges);
            let end = renderer.replacements[0].end();
            if end > rows[names].end() {
                width = end - renderer.first_column;
                renderer.width = renderer.width.max(width);
            }
        }
        let (own_rows, body) = (
            &header_rows[names.unwrap_or(0)..],
            &rows[header_rows.len()..],
        );
        renderer.percent_columns =
            super::percentages::columns_to_scale(workbook, sheet, own_rows, body)?;
        renderer.body = Some(Body {
            first_row: header.next_line,
            width,
        });
        for (place, notation) in renderer.notations[renderer.first_column..]
            .iter_mut()
            .enumerate()
        {
            notation.is_in_seconds = !header.time_columns.contains(&place);
        }
        Ok(renderer)
    }
}

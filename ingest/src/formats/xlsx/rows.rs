//! Gathers a sheet's cells into rows.

use std::io::BufReader;

use calamine::{DataRef, XlsxCellReader};
use compact_str::CompactString;

use super::dates::Serial;
use super::{CountedFile, Workbook, damaged, unreadable};
use crate::model::InputError;

/// A cell that is not empty.
#[derive(Clone)]
pub(super) struct Cell {
    /// Its column, counted from 0.
    pub column: usize,
    pub content: Content,
    pub is_formula: bool,
}

#[derive(Clone)]
pub(super) enum Content {
    Number(f64),
    Text(CompactString),
    Bool(bool),
    Time(Serial),
    /// An error such as `#DIV/0!`.
    Error,
    /// A formula whose value was not saved.
    Uncalculated,
}

/// A row that has at least one cell.
#[derive(Clone, Default)]
pub(super) struct Row {
    /// Its number as a spreadsheet shows it, counted from 1.
    pub number: u64,
    /// Its cells, from left to right.
    pub cells: Vec<Cell>,
}

pub(super) struct RowReader<'a> {
    cells: XlsxCellReader<'a, BufReader<CountedFile>>,
    is_from_1904: bool,
    /// The first cell of the next row, with that row's number.
    ahead: Option<(u64, Cell)>,
    /// The row and the column of the last cell.
    last: Option<(u32, u32)>,
    has_ended: bool,
}

impl Row {
    /// Returns the column after its last cell.
    pub fn end(&self) -> usize {
        self.cells.last().map_or(0, |cell| cell.column + 1)
    }

    pub fn get(&self, column: usize) -> Option<&Cell> {
        let index = self.cells.binary_search_by_key(&column, |cell| cell.column);
        index.ok().map(|index| &self.cells[index])
    }
}

/// Returns a cell's name, such as `AB12`.
pub(super) fn cell_name(column: usize, row: u64) -> String {
    let mut name = row.to_string();
    let mut rest = column + 1;
    while rest > 0 {
        name.insert(0, char::from(b'A' + ((rest - 1) % 26) as u8));
        rest = (rest - 1) / 26;
    }
    name
}

impl<'a> RowReader<'a> {
    pub fn new(workbook: &'a mut Workbook, sheet: &str) -> Result<RowReader<'a>, InputError> {
        Ok(RowReader {
            is_from_1904: workbook.has_1904_epoch(),
            cells: workbook.worksheet_cells_reader(sheet).map_err(unreadable)?,
            ahead: None,
            last: None,
            has_ended: false,
        })
    }

    /// Replaces `row` with the next row that has a cell. Returns false if there is none.
    pub fn read(&mut self, row: &mut Row) -> Result<bool, InputError> {
        row.cells.clear();
        if let Some((number, cell)) = self.ahead.take() {
            row.number = number;
            row.cells.push(cell);
        }
        while let Some((number, cell)) = self.next_cell()? {
            if number != row.number && !row.cells.is_empty() {
                self.ahead = Some((number, cell));
                break;
            }
            row.number = number;
            row.cells.push(cell);
        }
        Ok(!row.cells.is_empty())
    }

    #[inline]
    fn next_cell(&mut self) -> Result<Option<(u64, Cell)>, InputError> {
        /// The size of Excel's grid. Cells that do not state their place could run on past it.
        const ROWS: u32 = 1 << 20;
        const COLUMNS: u32 = 1 << 14;
        while !self.has_ended {
            let next = self.cells.next_cell_with_formula_metadata();
            let Some(record) = next.map_err(unreadable)? else {
                self.has_ended = true;
                break;
            };
            let (row, column) = record.pos;
            let number = u64::from(row) + 1;
            if self.last.replace(record.pos) >= Some(record.pos) || row >= ROWS || column >= COLUMNS
            {
                let name = cell_name(column as usize, number);
                return Err(damaged(&format_args!("the cell {name} is out of place")));
            }
            let is_formula = record.formula.is_some();
            let content = match record.value {
                DataRef::Float(number) => Content::Number(number),
                DataRef::Int(number) => Content::Number(number as f64),
                DataRef::Bool(flag) => Content::Bool(flag),
                DataRef::DateTime(time) => Serial::of(&time, self.is_from_1904)
                    .map_or(Content::Number(time.as_f64()), Content::Time),
                DataRef::SharedString(text) => Content::Text(text.trim().into()),
                DataRef::String(text) | DataRef::DateTimeIso(text) | DataRef::DurationIso(text) => {
                    Content::Text(text.trim().into())
                }
                DataRef::Error(_) => Content::Error,
                DataRef::Empty if is_formula => Content::Uncalculated,
                DataRef::Empty => continue,
            };
            if !matches!(&content, Content::Text(text) if text.is_empty()) {
                let cell = Cell {
                    column: column as usize,
                    content,
                    is_formula,
                };
                return Ok(Some((number, cell)));
            }
        }
        Ok(None)
    }
}

//! Writes a sheet's rows as lines of CSV. Each row takes one line, so their numbers agree.

use super::dates::Notation;
use super::rows::{Cell, Content, Row, cell_name};
use crate::model::{DoubtScope, InputError, Value};

/// A line has at least this many cells. Its comma then shows that spaces separate nothing.
const MIN_WIDTH: usize = 2;

#[derive(Clone, Default)]
pub(super) struct Renderer {
    /// The sheet's column that is the table's first.
    pub first_column: usize,
    /// How many cells each line has at least.
    pub width: usize,
    /// The rows below the header, once that has been found.
    pub body: Option<Body>,
    /// The notation of each of the sheet's columns.
    pub notations: Vec<Notation>,
    /// Rows of the header that are written in place of the sheet's own.
    pub replacements: Vec<Row>,
    /// The columns whose unit is `%`, and whose cells hold a hundredth of what they show.
    pub percent_columns: Vec<usize>,
    /// How many lines have been written.
    lines: u64,
    findings: Findings,
}

#[derive(Clone, Copy)]
pub(super) struct Body {
    pub first_row: u64,
    /// How many columns the header names.
    pub width: usize,
}

/// What the rows below the header have shown.
#[derive(Clone, Default)]
struct Findings {
    /// The name of the first cell that is under no name.
    outside: Option<String>,
    /// The name of the first formula that has no value.
    uncalculated: Option<String>,
    zero_formulas: u64,
    has_other_formulas: bool,
}

impl Renderer {
    /// Returns a renderer that suits these first rows of a sheet.
    pub fn fitted_to(rows: &[Row]) -> Renderer {
        let first_column = rows
            .iter()
            .map(|row| row.cells[0].column)
            .min()
            .unwrap_or(0);
        let end = rows.iter().map(Row::end).max().unwrap_or(0);
        let mut notations = vec![Notation::default(); end];
        for cell in rows.iter().flat_map(|row| &row.cells) {
            if let Content::Time(serial) = cell.content {
                notations[cell.column].learn(serial);
            }
        }
        Renderer {
            first_column,
            width: end - first_column,
            notations,
            ..Renderer::default()
        }
    }

    /// Writes the next line, and returns true if that was the row. Otherwise it was an empty row
    /// above it.
    pub fn write_line(&mut self, row: &Row, out: &mut Vec<u8>) -> bool {
        self.lines += 1;
        let body = self.body.filter(|body| self.lines >= body.first_row);
        let width = body.map_or(self.width, |body| body.width);
        let is_due = self.lines == row.number;
        let replacement = self
            .replacements
            .iter()
            .find(|own| own.number == self.lines)
            .cloned();
        let cells = match &replacement {
            Some(replacement) => &replacement.cells[..],
            None if is_due => &row.cells,
            None => &[],
        };
        // Empty rows above a table are no part of it, even where each row takes a period.
        if cells.is_empty() && body.is_none() {
            out.push(b'\n');
            return is_due;
        }

        let mut written = 0;
        for cell in cells {
            let place = cell.column.checked_sub(self.first_column);
            let Some(place) = place.filter(|&place| place < width) else {
                let name = || cell_name(cell.column, self.lines);
                self.findings.outside.get_or_insert_with(name);
                continue;
            };
            if cell.is_formula && body.is_some() {
                self.note_formula(cell);
            }
            out.extend(std::iter::repeat_n(b',', place - written));
            written = place;
            self.write_cell(cell, out);
        }
        out.extend(std::iter::repeat_n(
            b',',
            width.max(MIN_WIDTH) - 1 - written,
        ));
        out.push(b'\n');
        is_due
    }

    fn write_cell(&mut self, cell: &Cell, out: &mut Vec<u8>) {
        match &cell.content {
            Content::Number(number) if self.percent_columns.contains(&cell.column) => {
                // Moving the decimal point adds no rounding error, as multiplying would.
                write_number(format!("{number}e2").parse().unwrap_or(f64::NAN), out);
            }
            Content::Number(number) => write_number(*number, out),
            Content::Text(text) => write_text(text, out),
            Content::Bool(flag) => out.extend(if *flag { &b"true"[..] } else { b"false" }),
            Content::Time(serial) => {
                if self.notations.len() <= cell.column {
                    self.notations.resize(cell.column + 1, Notation::default());
                }
                self.notations[cell.column].write(*serial, out);
            }
            // Unlike `#N/A`, this is unknown in a column of text too.
            Content::Error | Content::Uncalculated => out.extend(b"NaN"),
        }
    }

    fn note_formula(&mut self, cell: &Cell) {
        match cell.content {
            Content::Uncalculated => {
                let name = || cell_name(cell.column, self.lines);
                self.findings.uncalculated.get_or_insert_with(name);
            }
            Content::Number(0.0) => self.findings.zero_formulas += 1,
            _ => self.findings.has_other_formulas = true,
        }
    }

    /// Returns what the user should hear of the rows that have been written.
    pub fn notes(&self) -> Vec<InputError> {
        const RECALCULATE: &str = "open the workbook in a spreadsheet program, and save it";
        let findings = &self.findings;
        let outside = findings.outside.iter().map(|cell| {
            let message = format!("cells beside the table, such as {cell}, are passed over");
            InputError::new(message, "")
        });
        let uncalculated = findings.uncalculated.iter().map(|cell| {
            let message = format!("formulas with no saved value, such as {cell}, are unknown");
            InputError::new(message, RECALCULATE)
        });
        // Programs that cannot calculate save 0 for every formula.
        let zeros = (findings.zero_formulas > 0 && !findings.has_other_formulas).then(|| {
            InputError::new(
                "every formula has the value 0, as when none has been calculated",
                format!("{RECALCULATE}; if they are all 0, paste them as values"),
            )
            .concerning(DoubtScope::Everything)
        });
        outside.chain(uncalculated).chain(zeros).collect()
    }
}

/// Writes a number so that it has one reading, whatever decimal mark the sheet's texts have.
fn write_number(number: f64, out: &mut Vec<u8>) {
    let whole = number as i64;
    if whole as f64 == number && number.abs() <= Value::EXACT_LIMIT {
        return out.extend(itoa::Buffer::new().format(whole).as_bytes());
    }
    let mut buffer = zmij::Buffer::new();
    let text = buffer.format(number).as_bytes();
    out.extend(text);
    // `1.234` could be thousands, and `1.2340` cannot.
    if let [.., b'.', b'0'..=b'9', b'0'..=b'9', b'0'..=b'9'] = text {
        out.push(b'0');
    }
}

/// Writes a text on one line, with a space for each line break.
fn write_text(text: &str, out: &mut Vec<u8>) {
    let is_special = |byte: u8| b"\",;|".contains(&byte) || byte.is_ascii_control();
    // Unless it is quoted, a first cell with these marks would make its row a comment.
    if !text.bytes().any(is_special) && !text.starts_with(['#', '/', '%']) {
        return out.extend(text.as_bytes());
    }
    out.push(b'"');
    for byte in text.replace("\r\n", "\n").bytes() {
        match byte {
            b'"' => out.extend(b"\"\""),
            _ if byte.is_ascii_control() => out.push(b' '),
            _ => out.push(byte),
        }
    }
    out.push(b'"');
}

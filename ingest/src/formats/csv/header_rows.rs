//! Tells the further rows of a header, such as units, aliases and channel numbers, from rows that
//! lack their time.

use super::cell::with_decimal_point;
use super::header::least_cells;
use super::mark::looks_numeric;
use crate::parse::clock::{CellKind, describes_a_time};
use crate::parse::number::parse_reading;

/// The words that instruments write as units, and that are too long to pass for symbols.
const UNIT_WORDS: [&str; 6] = [
    "volts", "ampere", "amperes", "degrees", "celsius", "percent",
];

pub(super) fn without_brackets(cell: &str) -> &str {
    cell.trim_matches(['[', ']', '(', ')', '<', '>', ' '])
}

pub(super) fn looks_like_units(cells: &[String]) -> bool {
    let is_symbol = |cell: &str| {
        cell.chars().count() <= 4 || cell.contains('/') || cell.starts_with(['[', '('])
    };
    cells.iter().all(|cell| {
        is_symbol(cell) || describes_a_time(cell) || UNIT_WORDS.contains(&&*cell.to_lowercase())
    })
}

pub(super) fn is_number(cell: &[u8]) -> bool {
    parse_reading(cell).is_some()
        || (str::from_utf8(cell).is_ok_and(looks_numeric)
            && !CellKind::of(cell, None).is_date_or_time_of_day())
}

/// Returns true if no cell is a number or a time. `1` counts as a word, since loggers write it
/// where they know of no unit.
pub(super) fn has_only_words(cells: &[String]) -> bool {
    let is_summary = cells.iter().any(|cell| cell == "Min");
    cells.iter().all(|cell| {
        (cell == "1" && !is_summary)
            || !CellKind::of(&with_decimal_point(cell.as_bytes()), None).is_time()
    })
}

fn is_section_mark(cells: &[String]) -> bool {
    matches!(cells, [only] if only.eq_ignore_ascii_case("[data]"))
}

/// Returns true if a line's numbers are whole and rising, as channel numbers are.
fn counts_channels(cells: &[String]) -> bool {
    let filled = cells
        .iter()
        .filter(|cell| cell.starts_with(|first: char| !first.is_alphabetic()));
    let numbers: Option<Vec<u32>> = filled.map(|cell| cell.parse().ok()).collect();
    numbers
        .is_some_and(|numbers| !numbers.is_empty() && numbers.is_sorted_by(|one, next| one < next))
}

/// The lines between a table's names and its first row.
pub(super) struct SubheaderLines<'a> {
    pub names: &'a [String],
    /// The cells of each line, including the empty ones at its end.
    pub lines: Vec<&'a [String]>,
    /// The time column.
    pub time: Option<usize>,
    /// The cells of the first row. It is empty if there is none.
    pub first_row: &'a [Vec<u8>],
}

impl SubheaderLines<'_> {
    fn is_units(&self, line: &[String]) -> bool {
        let time = self.time.and_then(|time| line.get(time));
        time.is_some_and(|time| describes_a_time(without_brackets(time))) && has_only_words(line)
    }

    /// Returns true if a line has a word where the first row has a number. A row of data would have
    /// a number there too.
    fn has_words_above_numbers(&self, line: &[String]) -> bool {
        let is_time = |column: usize| Some(column) == self.time;
        let has_a_value = line.iter().enumerate().any(|(column, cell)| {
            cell == "1" || (is_time(column) && cell.starts_with(char::is_numeric))
        });
        let mut words = line
            .iter()
            .enumerate()
            .filter(|&(column, cell)| !is_time(column) && !cell.is_empty());
        let is_above_a_number = |column: usize| {
            self.first_row
                .get(column)
                .is_some_and(|cell| is_number(cell))
        };
        has_only_words(line)
            && !has_a_value
            && words.any(|(column, word)| is_above_a_number(column) || word.starts_with(['[', '(']))
    }

    /// Returns how many of the lines belong to the header.
    pub fn header_rows(&self) -> usize {
        let wide_enough = self
            .lines
            .iter()
            .take_while(|line| line.len() >= least_cells(self.names) || is_section_mark(line))
            .count();
        let lines = &self.lines[..wide_enough];
        // Whatever stands above the units is no data.
        let through_units = lines
            .iter()
            .position(|line| self.is_units(line))
            .map_or(0, |units| units + 1);
        let is_wordy = |line: &[String]| {
            self.is_units(line)
                || is_section_mark(line)
                || self.has_words_above_numbers(line)
                || line.starts_with(self.names)
        };
        let later = lines[through_units..]
            .iter()
            .take_while(|line| is_wordy(line) || counts_channels(line));
        let count = through_units + later.count();
        if lines[..count].iter().any(|line| is_wordy(line)) {
            count
        } else {
            0
        }
    }

    /// Returns the index of the header's row that has the units.
    pub fn units(&self) -> Option<usize> {
        let lines = &self.lines[..self.header_rows()];
        let lacks_a_time = |line: &[String]| {
            self.time
                .and_then(|time| line.get(time))
                .is_none_or(|cell| cell.is_empty() || cell == "-")
        };
        let is_likely = |line: &&[String]| {
            has_only_words(line)
                && (lacks_a_time(line) || looks_like_units(line))
                && !line.starts_with(self.names)
                && !is_section_mark(line)
        };
        lines
            .iter()
            .position(|line| self.is_units(line))
            .or_else(|| lines.iter().position(is_likely))
    }
}

//! Finds the header: the last line that names a time column before the first row that has a time there.

use std::borrow::Cow;
use std::collections::HashSet;

use super::cell::with_decimal_point;
use super::split::{Dialect, Ending};
use crate::clock::{Clock, TimeField, no_time_field};
use crate::problem::excerpt;
use crate::{InputOptions, Problem};

const SEPARATORS: [u8; 4] = [b'|', b'\t', b';', b','];
const MAX_PREAMBLE_LINES: u64 = 10_000;

pub(super) struct Header {
    pub dialect: Dialect,
    /// As written, so that a repeat of the header can be told from a row.
    pub cells: Vec<String>,
    pub time: TimeField,
    /// The offset and number of the line after it.
    pub end: usize,
    pub next_line: u64,
    /// Lines above it that are neither blank nor comments.
    pub lines_above: u64,
}

/// `None` if more bytes are needed to tell.
pub(super) fn find_header(bytes: &[u8], at_end: bool, options: &InputOptions) -> Result<Option<Header>, Problem> {
    let Some(line_break) = find_line_break(bytes, at_end) else { return Ok(None) };
    let (mut candidate, mut widest): (Option<Header>, _) = (None, (0, Vec::new()));
    let (mut start, mut lines_above) = (0, 0);
    for (line, number) in bytes.split_inclusive(|&byte| byte == line_break).zip(1..=MAX_PREAMBLE_LINES) {
        if !at_end && line.last() != Some(&line_break) {
            return Ok(None);
        }
        let line_start = start;
        start += line.len();
        if line.trim_ascii().is_empty() || candidate.as_ref().is_some_and(|header| line_start < header.end) {
            continue;
        }
        if candidate.as_ref().is_some_and(|header| header.has_time_in(line)) {
            return Ok(candidate);
        }
        let mut best: Option<Header> = None;
        for separator in SEPARATORS {
            let dialect = Dialect { separator, line_break };
            let marks = line.iter().take_while(|&&byte| byte == b'#').count();
            let record = dialect.split(&bytes[line_start + marks..]);
            if !at_end && record.ending != Ending::LineBreak {
                return Ok(None);
            }
            let cells = to_names(&record.cells);
            if cells.len() > widest.1.len() {
                widest = (number, cells.clone());
            }
            // A comment that merely says "time" is no header, once there is a better one.
            let rivals = best.iter().chain(candidate.as_ref().filter(|_| marks > 0 || cells.len() == 1));
            if let Some(time) =
                TimeField::find(&cells, options).filter(|_| rivals.map(|rival| rival.cells.len()).max() <= Some(cells.len()))
            {
                let end = line_start + marks + record.length;
                let next_line = number + memchr::memchr_iter(line_break, &bytes[line_start..end]).count() as u64;
                best = Some(Header { dialect, cells, time, end, next_line, lines_above });
            }
        }
        candidate = best.or(candidate);
        lines_above += u64::from(!line.starts_with(b"#"));
    }
    if start == bytes.len() && !at_end {
        return Ok(None);
    }
    match candidate {
        Some(header) => Ok(Some(header)),
        None if widest.1.is_empty() => Ok(None),
        None if bytes[..start].contains(&0) => Err(Problem::new("this is not a text file", "the formats are CSV and JSON Lines")),
        None => Err(no_time_field(&widest.1, options).at_line(widest.0)),
    }
}

fn find_line_break(bytes: &[u8], at_end: bool) -> Option<u8> {
    let Some(first) = memchr::memchr2(b'\n', b'\r', bytes) else { return at_end.then_some(b'\n') };
    match bytes[first..].iter().find(|&&byte| byte != b'\r') {
        Some(b'\n') => Some(b'\n'),
        None if !at_end => None,
        _ => Some(b'\r'),
    }
}

fn to_names(cells: &[Cow<[u8]>]) -> Vec<String> {
    let mut names: Vec<String> = cells.iter().map(|cell| String::from_utf8_lossy(cell).into_owned()).collect();
    while names.pop_if(|name| name.is_empty()).is_some() {}
    names
}

impl Header {
    pub fn decimal_commas(&self) -> bool {
        self.dialect.separator != b','
    }

    pub fn is_repeated_by(&self, cells: &[Cow<[u8]>]) -> bool {
        to_names(cells) == self.cells
    }

    fn has_time_in(&self, line: &[u8]) -> bool {
        let cells = self.dialect.split(line).cells;
        let time = cells.get(self.time.index).filter(|_| !line.starts_with(b"#"));
        time.is_some_and(|cell| Clock::looks_like_time(&with_decimal_point(cell, self.decimal_commas())))
    }

    /// A name for each column: a second `altitude` is `altitude.1`, and a nameless third column is `column3`.
    pub fn unique_names(&self, notes: &mut Vec<Problem>) -> Vec<String> {
        let mut taken: HashSet<String> = self.cells.iter().cloned().collect();
        let mut repeats = foldhash::HashMap::default();
        let mut names = Vec::new();
        for (index, cell) in self.cells.iter().enumerate() {
            let name = if cell.is_empty() { format!("column{}", index + 1) } else { cell.clone() };
            let count: &mut usize = repeats.entry(name.clone()).or_default();
            let mut unique = name.clone();
            while (*count > 0 || cell.is_empty()) && !taken.insert(unique.clone()) {
                *count = (*count).max(1) + usize::from(unique != name);
                unique = format!("{name}.{count}");
            }
            *count = (*count).max(1);
            if unique != name && !cell.is_empty() {
                let message =
                    format!("column {} repeats the name {}, so it is called `{unique}`", index + 1, excerpt(name.as_bytes()));
                notes.push(Problem::new(message, "").at_line(self.next_line - 1));
            }
            names.push(unique);
        }
        names
    }
}

//! Finds the header: the last line that names a time column before the first row that has a time there.

use std::borrow::Cow;
use std::collections::HashSet;

use super::cell::{unescaped, with_decimal_point};
use super::split::{Dialect, Ending};
use crate::clock::{Clock, TimeField, no_time_field};
use crate::problem::excerpt;
use crate::{InputOptions, Problem, parse_number};

/// Of two that fit equally well, the later is taken.
const SEPARATORS: [u8; 4] = [b'|', b'\t', b';', b','];
const MAX_PREAMBLE_LINES: u64 = 10_000;

#[derive(Clone)]
pub(super) struct Header {
    pub dialect: Dialect,
    /// As written, so that a repeat of the header can be told from a row.
    pub cells: Vec<String>,
    /// `None` if the rows are spaced by a period instead.
    pub time: Option<TimeField>,
    /// The offset and number of the line after it.
    pub end: usize,
    pub next_line: u64,
    /// Lines above it that are neither blank nor comments.
    pub lines_above: u64,
}

/// `None` if more bytes are needed to tell.
pub(super) fn find_header(bytes: &[u8], at_end: bool, options: &InputOptions) -> Result<Option<Header>, Problem> {
    let Some(line_break) = find_line_break(bytes, at_end) else { return Ok(None) };
    if let Some(columns) = &options.columns {
        return given_header(bytes, at_end, line_break, columns, options);
    }
    let (mut candidate, mut widest): (Option<Header>, _) = (None, (0, Vec::new()));
    let (mut start, mut lines_above) = (0, 0);
    for (line, number) in bytes.split_inclusive(|&byte| byte == line_break).zip(1..=MAX_PREAMBLE_LINES + 1) {
        if !at_end && line.last() != Some(&line_break) {
            return Ok(None);
        }
        let line_start = start;
        start += line.len();
        if line.trim_ascii().is_empty() || candidate.as_ref().is_some_and(|header| line_start < header.end) {
            continue;
        }
        if bytes.starts_with(b"LabVIEW Measurement") && candidate.is_none() && !line.starts_with(b"X_Value") {
            lines_above += 1; // Its preamble has lines that look like a header above a row.
            continue;
        }
        let marks = line.iter().take_while(|&&byte| byte == b'#').count();
        let records = SEPARATORS
            .map(|separator| Dialect { separator, line_break })
            .map(|dialect| (dialect, dialect.split(&bytes[line_start + marks..])));
        let width = records.iter().map(|(_, record)| to_names(&record.cells).len()).max().unwrap_or(0);
        if marks == 0 && candidate.as_ref().is_some_and(|header| header.is_followed_by(line, width)) {
            return Ok(candidate);
        }
        if !at_end && records.iter().any(|(_, record)| record.ending != Ending::LineBreak) {
            return Ok(None);
        }
        // A comment that merely says "time" is no header, once there is a better one.
        let is_weak = marks > 0 || width == 1 || options.period.is_some();
        let mut least_width = candidate
            .as_ref()
            .filter(|_| is_weak)
            .map_or(0, |header| header.cells.len() + usize::from(header.time.is_none() && marks > 0));
        for (dialect, record) in records {
            let cells = to_names(&record.cells);
            if cells.len() > widest.1.len() {
                widest = (number, cells.clone());
            }
            let time = TimeField::find(&cells, options).filter(|_| options.period.is_none());
            let is_units =
                candidate.as_ref().is_some_and(|header| header.end == line_start && header.outranks(&cells, time.as_ref()));
            if (time.is_some() || options.period.is_some()) && cells.len() >= least_width && !is_units {
                let end = line_start + marks + record.length;
                let next_line = number + memchr::memchr_iter(line_break, &bytes[line_start..end]).count() as u64;
                (least_width, candidate) = (cells.len(), Some(Header { dialect, cells, time, end, next_line, lines_above }));
            }
        }
        lines_above += u64::from(marks == 0);
    }
    match candidate {
        _ if start == bytes.len() && !at_end => Ok(None),
        Some(header) => Ok(Some(header)),
        None if widest.1.is_empty() => Ok(None),
        None if bytes[..start].contains(&0) => Err(Problem::new(
            "this is neither text nor ULog nor MCAP",
            "if it is UTF-16 without a byte-order mark, use --encoding utf-16le",
        )),
        None if start < bytes.len() => {
            let problem = no_time_in(&widest.1, options).at_line(widest.0);
            Err(Problem { message: format!("in the first {MAX_PREAMBLE_LINES} lines, {}", problem.message), ..problem })
        }
        None => Err(no_time_in(&widest.1, options).at_line(widest.0)),
    }
}

fn no_time_in(names: &[String], options: &InputOptions) -> Problem {
    let problem = no_time_field(names, options);
    let others = "if there is no header, use --columns; if there is no time, --period; if it is not a table, --pattern";
    if options.time_field.is_some() { problem } else { Problem { remedy: format!("{}; {others}", problem.remedy), ..problem } }
}

/// For a table without one. The separator is the commonest in the first line that has any.
fn given_header(
    bytes: &[u8],
    at_end: bool,
    line_break: u8,
    columns: &[String],
    options: &InputOptions,
) -> Result<Option<Header>, Problem> {
    let mut lines = bytes.split_inclusive(|&byte| byte == line_break).take(MAX_PREAMBLE_LINES as usize);
    let line = lines.find(|line| !line.starts_with(b"#") && line.iter().any(|byte| SEPARATORS.contains(byte)));
    let is_settled =
        at_end || columns.len() == 1 || memchr::memchr_iter(line_break, bytes).nth(MAX_PREAMBLE_LINES as usize).is_some();
    if !is_settled && line.is_none_or(|line| line.last() != Some(&line_break)) {
        return Ok(None);
    }
    let width = |dialect: &Dialect| dialect.split(line.filter(|_| columns.len() > 1).unwrap_or_default()).cells.len();
    let dialects = SEPARATORS.map(|separator| Dialect { separator, line_break }).into_iter();
    // A decimal comma makes a row look wider than it can be, and no separator is used by accident as often as a comma.
    let rank = |dialect: &Dialect| {
        (width(dialect) > 1, width(dialect) <= columns.len(), width(dialect), width(dialect) == 1 || dialect.separator != b',')
    };
    let dialect = dialects.max_by_key(rank).unwrap_or(Dialect { separator: b',', line_break });
    let time = options
        .period
        .is_none()
        .then(|| TimeField::find(columns, options).ok_or_else(|| no_time_in(columns, options)))
        .transpose()?;
    Ok(Some(Header { dialect, cells: columns.to_vec(), time, end: 0, next_line: 1, lines_above: 0 }))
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
    let mut names: Vec<String> = cells.iter().map(|cell| String::from_utf8_lossy(unescaped(cell)).into_owned()).collect();
    while names.pop_if(|name| name.is_empty()).is_some() {}
    names
}

impl Header {
    /// LabVIEW, for one, leaves out a last cell for comments when there is none.
    pub fn least_cells(&self) -> usize {
        self.cells.len() - usize::from(self.cells.last().is_some_and(|name| name.eq_ignore_ascii_case("comment")))
    }

    /// A row of units may have `TS` under `TIMESTAMP`.
    fn outranks(&self, cells: &[String], time: Option<&TimeField>) -> bool {
        cells.len() == self.cells.len()
            && self.time.as_ref().zip(time).is_some_and(|(own, other)| own.index == other.index && own.rank < other.rank)
    }

    pub fn is_repeated_by(&self, cells: &[Cow<[u8]>]) -> bool {
        to_names(cells) == self.cells
    }

    /// Whether a line, with at most `width` cells under any separator, can be a row under this header.
    fn is_followed_by(&self, line: &[u8], width: usize) -> bool {
        let cells = self.dialect.split(line).cells;
        match &self.time {
            Some(time) => {
                // A preamble's `Time,12:30` above its `Date,2026-03-01` is no header above a row.
                let is_label = self.cells.len() == 2
                    && Clock::looks_like_time(self.cells[1 - time.index].as_bytes())
                    && self.cells[1 - time.index].contains([':', '/', '-']);
                !is_label && cells.get(time.index).is_some_and(|cell| Clock::looks_like_time(&with_decimal_point(cell)))
            }
            None if self.cells.len() == 1 => width == 1 || parse_number(&with_decimal_point(line.trim_ascii())).is_some(),
            None => cells.len() >= self.cells.len() && to_names(&cells).len() <= self.cells.len(),
        }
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
                notes.push(Problem::new(message, ""));
            }
            names.push(unique);
        }
        names
    }
}

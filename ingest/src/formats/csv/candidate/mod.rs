//! A line that could be a table's header, and how well the lines below it bear that out.

mod ranking;

use super::cell::with_decimal_point;
use super::header::{Header, least_cells, to_names};
use super::header_rows::{
    SubheaderLines, has_only_words, is_number, looks_like_units, without_brackets,
};
use super::split::{Dialect, Ending, Record, SPACES};
use super::stated_period;
use crate::model::InputError;
use crate::parse::clock::{CellKind, Period, TimeField, describes_a_time};
use crate::parse::{InputOptions, parse_number};

/// The most lines that a header has below its names.
const MAX_HEADER_ROWS: usize = 12;

/// A line that is not blank.
#[derive(Clone, Copy, Default)]
pub(super) struct Line<'a> {
    pub text: &'a [u8],
    pub start: usize,
    pub number: u64,
    /// The line above it that is not blank.
    pub previous: &'a [u8],
    /// How many lines above it are not comments.
    pub lines_above: u64,
}

impl<'a> Line<'a> {
    /// Returns the next line that is not blank.
    pub fn followed_by(self, text: &'a [u8], start: usize, number: u64) -> Line<'a> {
        let lines_above =
            self.lines_above + u64::from(!self.text.is_empty() && self.comment_marks() == 0);
        Line {
            text,
            start,
            number,
            previous: self.text,
            lines_above,
        }
    }

    /// Returns how many bytes at the line's start mark it as a comment, or 0.
    pub fn comment_marks(&self) -> usize {
        if self.text.starts_with(b"% ") {
            1
        } else {
            self.text.iter().take_while(|&&byte| byte == b'#').count()
        }
    }

    fn end(&self) -> usize {
        self.start + self.text.len()
    }
}

/// A line read as a header in one dialect, with what the lines below it have shown so far.
pub(super) struct Candidate<'a> {
    pub line: Line<'a>,
    pub dialect: Dialect,
    pub names: Vec<String>,
    /// The time column. Before the first row, it is chosen by the names alone.
    time: Option<TimeField>,
    /// Whether the rows have times. Otherwise they are spaced by a period, which the user or the
    /// table states.
    is_timed: bool,
    period: Option<Period>,
    /// The first lines between the names and the first row.
    between: Vec<(Line<'a>, Vec<String>)>,
    first_row: Option<FirstRow>,
    /// How many lines have a time.
    rows: u32,
    /// How many of those also fit the names, and have a time of the same kind as the first.
    fitting_rows: u32,
    /// How many lines fit the names and have numbers, but no time.
    pub untimed_rows: u32,
}

/// The first line below a candidate that has a time.
struct FirstRow {
    start: usize,
    cells: Vec<Vec<u8>>,
    kind: CellKind,
}

/// Joins each word in brackets to the word before. With spaces as separators, `Time (s)` is still
/// one name.
fn with_units_joined(words: Vec<String>) -> Vec<String> {
    let mut names: Vec<String> = Vec::new();
    for word in words {
        match names.last_mut() {
            Some(name) if word.starts_with(['(', '[']) && !name.ends_with([')', ']']) => {
                *name += &format!(" {word}")
            }
            _ => names.push(word),
        }
    }
    names
}

fn all_cells(record: &Record) -> Vec<String> {
    record
        .cells
        .iter()
        .map(|cell| String::from_utf8_lossy(cell).into_owned())
        .collect()
}

impl<'a> Candidate<'a> {
    /// Returns `None` if the line holds values instead of names. `period` is the one that the lines
    /// above it state.
    pub fn new(
        line: Line<'a>,
        dialect: Dialect,
        names: Vec<String>,
        period: Option<Period>,
        options: &InputOptions,
    ) -> Option<Candidate<'a>> {
        let mut names = if dialect.separator == SPACES {
            with_units_joined(names)
        } else {
            names
        };
        // A setting such as `t0 = 0` may follow the names.
        while names.len() > 1 && names.pop_if(|name| name.contains(" =")).is_some() {}

        let is_timed = options.period.is_none() && period.is_none();
        let has_word = names.iter().any(|name| {
            name.is_empty() || name.contains(char::is_alphabetic) && !is_number(name.as_bytes())
        });
        let time = if is_timed && (has_word || options.time_field.is_some()) {
            TimeField::by_name(&names, options)
        } else {
            None
        };

        let is_value = |name: &String| {
            name.parse::<u32>().is_err()
                && CellKind::of(&with_decimal_point(name.as_bytes()), None).is_time()
        };
        let is_named = time.as_ref().is_some_and(|time| time.is_named);
        let holds_values = if is_named {
            // A preamble's `Time,12:30` is no header.
            names.len() == 2
                && names
                    .iter()
                    .any(|name| CellKind::of(name.as_bytes(), None).is_date_or_time_of_day())
        } else {
            is_timed && (!has_word || names.iter().any(is_value))
        };
        if holds_values || names.is_empty() {
            return None;
        }

        Some(Candidate {
            line,
            dialect,
            names,
            time,
            is_timed,
            period,
            between: Vec::new(),
            first_row: None,
            rows: 0,
            fitting_rows: 0,
            untimed_rows: 0,
        })
    }

    /// Returns true if the candidate names its time in a usual way, or needs none. Since any
    /// sentence has spaces, one that is split by spaces also needs a fitting row.
    pub fn is_sure_of_its_time(&self) -> bool {
        let is_plain = self.dialect.separator != SPACES || self.fitting_rows > 0;
        is_plain && (!self.is_timed || self.is_named())
    }

    fn is_named(&self) -> bool {
        self.time.as_ref().is_some_and(|time| time.is_named)
    }

    pub fn has_fitting_rows(&self) -> bool {
        self.fitting_rows > 0
    }

    pub fn looks_like_units(&self) -> bool {
        looks_like_units(&self.names)
    }

    /// Returns false once so many lines have not fitted that the candidate can be dropped.
    pub fn may_still_fit(&self) -> bool {
        self.is_sure_of_its_time()
            || self.has_fitting_rows()
            || self.untimed_rows > 0
            || self.between.len() < MAX_HEADER_ROWS
    }

    /// Tests the candidate against the next line below it.
    pub fn take(&mut self, line: &Line<'a>, options: &InputOptions) {
        if line.start < self.line.end() || line.comment_marks() > 0 {
            return;
        }
        let record = self.dialect.split(line.text);
        let cells: Vec<_> = record
            .cells
            .iter()
            .map(|cell| with_decimal_point(cell).into_owned())
            .collect();

        if self.between.is_empty()
            && !self.is_named()
            && let Some(period) = stated_period::beside_units(&self.names, &to_names(&record.cells))
        {
            self.is_timed = false;
            self.period = Some(period);
            self.time = None;
            self.names.truncate(self.names.len() - 2);
            let units = all_cells(&record)[..self.names.len()].to_vec();
            self.between.push((*line, units));
            return;
        }

        if self.dialect.separator == SPACES && self.first_row.is_none() {
            self.name_split_time(&cells);
        }
        let fits = self.is_fitted_by(&record, line.text);
        let kind = if self.is_timed {
            self.kind_of_time(&cells, fits, options)
        } else if fits && self.is_untimed_row(&record) {
            Some(CellKind::Unknown)
        } else {
            None
        };
        match kind {
            Some(kind) => {
                let first = self.first_row.get_or_insert(FirstRow {
                    start: line.start,
                    cells,
                    kind,
                });
                if fits && first.kind == kind {
                    self.fitting_rows += 1;
                }
                self.rows += 1;
            }
            None if self.first_row.is_some() || cells.iter().all(Vec::is_empty) => {}
            None => {
                let cells = all_cells(&record);
                if fits && !has_only_words(&cells) {
                    self.untimed_rows += 1;
                }
                if self.between.len() < MAX_HEADER_ROWS {
                    self.between.push((*line, cells));
                }
            }
        }
    }

    /// Adds a name if a row has one cell too many, because a space has split a date from its time
    /// of day.
    fn name_split_time(&mut self, cells: &[Vec<u8>]) {
        let Some(time) = self.time.as_ref().map(|time| time.index) else {
            return;
        };
        let kind = |index: usize| CellKind::of(&cells[index], None);
        // Between tabs, the date and the time are one cell as they stand.
        if !self.line.text.contains(&b'\t')
            && cells.len() == self.names.len() + 1
            && [kind(time), kind(time + 1)] == [CellKind::Date, CellKind::TimeOfDay]
        {
            self.names
                .splice(time..=time, ["date", "time"].map(str::to_owned));
        }
    }

    /// Returns true if a line has as many cells as a row under these names should.
    fn is_fitted_by(&self, record: &Record, text: &[u8]) -> bool {
        let cells = &record.cells;
        if self.dialect.separator == SPACES {
            // Any sentence has spaces, so only rows with a number make a table.
            let has_number = cells
                .iter()
                .any(|cell| is_number(cell) || CellKind::of(cell, None).is_time());
            return cells.len() == self.names.len() && has_number;
        } else if self.names.len() == 1 && cells.len() == 1 {
            return !text.iter().any(|byte| b";\t|".contains(byte));
        } else if self.names.len() == 1
            && parse_number(&with_decimal_point(text.trim_ascii())).is_some()
        {
            return true;
        }
        let is_long_enough =
            cells.len() >= least_cells(&self.names) || record.ending == Ending::OpenQuote;
        is_long_enough
            && cells
                .iter()
                .skip(self.names.len())
                .all(|cell| cell.is_empty())
    }

    /// Returns true if a line is a row of a table that has no times. Any line is, except units in
    /// brackets and the header below a comment.
    fn is_untimed_row(&self, record: &Record) -> bool {
        let is_units = record
            .cells
            .iter()
            .all(|cell| matches!(cell[..], [] | [b'[' | b'(', ..]))
            && record.cells.iter().any(|cell| !cell.is_empty());
        !is_units
            && (self.line.comment_marks() == 0
                || (self.between.is_empty() && record.cells.iter().any(|cell| is_number(cell))))
    }

    /// Returns the kind of the line's time, or `None` if it has none. The first line that has one
    /// settles the time column.
    fn kind_of_time(
        &mut self,
        cells: &[Vec<u8>],
        fits: bool,
        options: &InputOptions,
    ) -> Option<CellKind> {
        let kind_in = |time: &TimeField| {
            let parts = time
                .earlier_parts
                .iter()
                .chain([&time.index])
                .map(|&part| cells.get(part).map(Vec::as_slice));
            let text = parts.collect::<Option<Vec<_>>>()?.join(&b' ');
            Some(CellKind::of(
                &text,
                options.time_format.as_ref().or(time.format.as_ref()),
            ))
            .filter(|kind| kind.is_time())
        };
        if self.first_row.is_some() {
            return kind_in(self.time.as_ref()?);
        }
        let may_be_first =
            self.is_sure_of_its_time() || (fits && self.between.len() < MAX_HEADER_ROWS);
        if !may_be_first {
            return None;
        }
        let time = TimeField::find(&self.names, &self.units_of_times(), cells, options)?;
        if !fits && !time.is_named {
            return None;
        }
        let kind = kind_in(&time)?;
        self.time = Some(time);
        Some(kind)
    }

    /// Returns the cells of the first line below the names, or else of the one above them, in which
    /// some unit is that of a time.
    fn units_of_times(&self) -> Vec<String> {
        let above = self.line_above();
        let lines = self
            .between
            .iter()
            .map(|(_, cells)| cells)
            .chain(&above)
            .filter(|cells| has_only_words(cells));
        let mut bare = lines.map(|cells| {
            cells
                .iter()
                .map(|cell| without_brackets(cell).to_owned())
                .collect::<Vec<_>>()
        });
        bare.find(|units| {
            units.len() >= least_cells(&self.names)
                && units.iter().any(|unit| describes_a_time(unit))
        })
        .unwrap_or_default()
    }

    /// Returns the line above the names if it could hold their units, as it does for some loggers.
    fn line_above(&self) -> Option<Vec<String>> {
        let previous = self.line.previous;
        let text = previous.strip_prefix(b"#").unwrap_or(previous);
        let cells = to_names(&self.dialect.split(text).cells);
        let is_aligned = cells.len() == self.names.len() && cells.len() > 1;
        let may_be_units = previous.starts_with(b"#") || looks_like_units(&cells);
        (is_aligned && may_be_units).then_some(cells)
    }

    fn between_lines(&self) -> SubheaderLines<'_> {
        SubheaderLines {
            names: &self.names,
            lines: self
                .between
                .iter()
                .map(|(_, cells)| cells.as_slice())
                .collect(),
            time: self.time.as_ref().map(|time| time.index),
            first_row: self.first_row.as_ref().map_or(&[], |first| &first.cells),
        }
    }

    /// Returns the header that this candidate stands for, with notes on how its lines were read.
    pub fn header(&self) -> Header {
        let between = self.between_lines();
        let further = &self.between[..between.header_rows()];
        let units = between.units();
        let mut notes = Vec::new();
        if self.line.lines_above > 0 {
            let message = format!(
                "this line is read as the header, and the {} above it passed over",
                self.line.lines_above
            );
            notes.push(InputError::new(message, "").at_line(self.line.number));
        }
        for (place, (line, _)) in further.iter().enumerate() {
            let role = if Some(place) == units {
                "the columns' units"
            } else {
                "a part of the header"
            };
            notes.push(
                InputError::new(format!("this line is read as {role}"), "").at_line(line.number),
            );
        }
        let is_units = |cells: &Vec<String>| {
            between
                .time
                .is_some_and(|time| describes_a_time(without_brackets(&cells[time])))
        };
        let units = units
            .map(|place| further[place].1.clone())
            .or_else(|| self.line_above().filter(is_units));
        let units: Vec<_> = units
            .iter()
            .flatten()
            .map(|unit| without_brackets(unit).to_owned())
            .collect();

        let first_row = between.first_row.to_vec();
        let last = further.last().map_or(&self.line, |(line, _)| line);
        let without_empty_end = |cells: &[String]| {
            let last_filled = cells.iter().rposition(|cell| !cell.is_empty());
            cells[..last_filled.map_or(0, |last| last + 1)].to_vec()
        };
        Header {
            dialect: self.dialect,
            cells: self.names.clone(),
            further_rows: further
                .iter()
                .map(|(_, cells)| without_empty_end(cells))
                .collect(),
            time: self.time.clone(),
            period: self.period,
            units,
            first_row,
            end: last.end(),
            next_line: last.number
                + memchr::memchr_iter(self.dialect.line_break, last.text).count() as u64,
            notes,
        }
    }
}

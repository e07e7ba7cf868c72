//! Reads the rows under a header: plain ones straight from the cell index, and the rest with care.

use std::borrow::Cow;

use super::block::Block;
use super::cell::with_decimal_point;
use super::columns::Columns;
use super::header::Header;
use super::scan::CellIndex;
use super::split::{Dialect, Ending, Record};
use crate::ahead::Stance;
use crate::clock::Clock;
use crate::decoder::cut_off;
use crate::{Batch, Catalog, Concern, Gap, InputOptions, Problem, Time, TimeUnit};

/// How far ahead a date is sought that shows whether the day or the month comes first.
const DATE_SEARCH_BYTES: usize = 4 << 20;

#[derive(Clone)]
pub(super) struct Rows {
    header: Header,
    columns: Columns,
    clock: Clock,
    /// Whether a row may stop before its last column.
    allows_short_rows: bool,
    has_settled_dates: bool,
    has_noted_quoted_rows: bool,
    /// The number of the next line.
    line: u64,
}

impl Rows {
    pub fn new(mut header: Header, options: &InputOptions, catalog: &mut Catalog, batch: &mut Batch) -> Result<Rows, Problem> {
        if header.lines_above > 0 {
            let message = format!("this line is read as the header, and the {} above it passed over", header.lines_above);
            batch.notes.push(Problem::new(message, "").at_line(header.next_line - 1));
        }
        let mut clock = Clock::new(options);
        if let Some(time) = &mut header.time {
            batch.notes.extend(time.note.take());
            clock.stated_unit = time.unit;
        }
        let (columns, allows_short_rows) = (Columns::new(&header, options, catalog, batch)?, options.columns.is_some());
        Ok(Rows {
            line: header.next_line,
            has_settled_dates: header.time.is_none(),
            has_noted_quoted_rows: false,
            header,
            columns,
            clock,
            allows_short_rows,
        })
    }

    pub fn line(&self) -> u64 {
        self.line
    }

    pub fn stance(&self) -> Option<Stance> {
        self.clock.stance(self.line, self.columns.cells.habits()).filter(|_| !self.columns.is_long())
    }

    pub fn skip(&mut self, lines: u64, latest: Time) {
        self.line += lines;
        self.clock.skip_to(latest);
    }

    /// The text of a row's time, with its date if that has a column of its own.
    fn time_text<'a>(&self, cells: &'a [Cow<[u8]>]) -> Cow<'a, [u8]> {
        let cell = |column: Option<usize>| column.and_then(|column| cells.get(column)).map_or(&[][..], |cell| cell);
        match (cell(self.columns.date), cell(self.columns.time)) {
            (date @ [_, ..], time) if self.columns.date != self.columns.time && Clock::is_time_of_day(time) => {
                [date, b" ", time].concat().into()
            }
            (_, time) => with_decimal_point(time),
        }
    }

    /// Looks ahead if the first date could be read two ways. Returns whether rows can now be read.
    fn settle_dates(&mut self, bytes: &[u8], at_end: bool) -> bool {
        let dialect = self.header.dialect;
        let lines = bytes[..bytes.len().min(DATE_SEARCH_BYTES)].split_inclusive(|&byte| byte == dialect.line_break);
        let (mut is_first, mut undecided_date) = (true, Vec::new());
        for line in lines.take_while(|line| at_end || line.last() == Some(&dialect.line_break)) {
            let cells = dialect.split(line).cells;
            let is_undated = |date: &Cow<[u8]>| !date.is_empty() && !Clock::looks_like_time(&self.time_text(&cells));
            let cell = |column: Option<usize>| cells.get(column?);
            if is_first
                && cell(self.columns.time).is_some_and(|time| Clock::is_time_of_day(time))
                && cell(self.columns.date).is_some_and(is_undated)
            {
                self.columns.date = None;
            }
            let text = self.time_text(&cells);
            let date = text.split(|&byte| byte == b' ').next().unwrap_or_default().to_vec();
            if date == undecided_date || !Clock::looks_like_time(&text) {
                continue;
            }
            if std::mem::take(&mut is_first) && !self.columns.time.is_some_and(|time| Clock::is_time_of_day(&cells[time])) {
                self.columns.date = None;
            }
            match Clock::date_order_in(&text).filter(|_| self.clock.date_order.is_none()) {
                Some(None) if self.clock.continuing_order(&text).is_none() => undecided_date = date,
                shown => {
                    self.clock.date_order = self.clock.date_order.or(shown.flatten());
                    return true;
                }
            }
        }
        at_end || bytes.len() >= DATE_SEARCH_BYTES
    }

    pub fn decode(
        &mut self,
        bytes: &[u8],
        at_end: bool,
        index: &mut CellIndex,
        catalog: &mut Catalog,
        batch: &mut Batch,
    ) -> Result<usize, Problem> {
        self.has_settled_dates = self.has_settled_dates || self.settle_dates(bytes, at_end);
        if !self.has_settled_dates {
            return Ok(0);
        }
        index.scan(bytes, self.header.dialect.separator, self.header.dialect.line_break);
        let find_quote = |from: usize| memchr::memchr(b'"', &bytes[from..]).map_or(usize::MAX, |found| from + found);
        let (mut start, mut next_quote, width) = (0, find_quote(0), self.columns.len());
        let is_usual = [self.columns.date, self.columns.gap, self.columns.untimed] == [None; 3];
        let is_by_column = is_usual && self.columns.is_uniform();
        let (mut number, mut blocks_from) = (0, 0);
        while number < index.line_count() {
            let end = index.line_end(number);
            number += 1;
            if end <= start {
                continue; // A line break inside quotes, already read.
            }
            let is_plain = is_usual && end <= next_quote && !self.columns.cells.is_learning();
            if is_plain && is_by_column && number > blocks_from {
                let block = index.block(bytes, number - 1, width, next_quote);
                // Measuring the rest of the block again after each odd row would take quadratic time.
                blocks_from = number - 1 + block.rows();
                if let Some(later_rows) = self.push_block(block, batch)?.checked_sub(1) {
                    number += later_rows;
                    start = index.line_end(number - 1);
                    continue;
                }
            }
            if is_plain
                && let line = index.line(bytes, number - 1)
                && line.width() >= width
                && bytes[start] != b'#'
                && (width..line.width()).all(|extra| line.cell(extra).is_empty())
                && let Some(time) = self.columns.time.and_then(|time| self.clock.parse(line.cell(time)))
            {
                self.clock.advance(time, self.line)?;
                self.columns
                    .push_fields(batch.push_row(time), |column| line.cell(column), catalog, batch)
                    .map_err(|problem| problem.at_line(self.line))?;
                (start, self.line) = (end, self.line + 1);
                continue;
            }
            let Some(length) = self.decode_with_care(&bytes[start..], at_end, catalog, batch)? else { return Ok(start) };
            start += length;
            if next_quote < start {
                next_quote = find_quote(start);
            }
        }
        if at_end && start < bytes.len() {
            start += self.decode_with_care(&bytes[start..], at_end, catalog, batch)?.unwrap_or(0);
        }
        Ok(start)
    }

    /// Reads the block's rows up to the first that is a comment or has no sound time, and counts those.
    #[inline(never)]
    fn push_block(&mut self, mut block: Block, batch: &mut Batch) -> Result<usize, Problem> {
        let (Some(time), before) = (self.columns.time, batch.times.len()) else { return Ok(0) };
        // Where the time comes first, a comment shows by having none.
        if time > 0 {
            let rows = block.column(0).texts().take_while(|cell| !cell.starts_with(b"#")).count();
            block.keep_first(rows);
        }
        let mut rest = block.column(time);
        if let Some((unit, latest)) = self.clock.counting() {
            rest = rest.after(rest.extend_times(unit, latest, &mut batch.times));
            self.clock.skip_to(batch.times[before..].last().copied().unwrap_or(latest));
        }
        for text in rest.texts() {
            match self.clock.parse(text) {
                Some(time) if self.clock.advance(time, self.line).is_ok() => batch.times.push(time),
                _ => break,
            }
        }
        let rows = batch.times.len() - before;
        block.keep_first(rows);
        self.columns.push_block(block, batch).map_err(|(row, problem)| problem.at_line(self.line + row as u64))?;
        self.line += rows as u64;
        Ok(rows)
    }

    /// Reads one record of any kind, and returns its length. `None` if more bytes are needed.
    #[inline(never)]
    fn decode_with_care(
        &mut self,
        bytes: &[u8],
        at_end: bool,
        catalog: &mut Catalog,
        batch: &mut Batch,
    ) -> Result<Option<usize>, Problem> {
        let dialect = self.header.dialect;
        let first_line = memchr::memchr(dialect.line_break, bytes).map_or(bytes, |end| &bytes[..=end]);
        let is_comment = (bytes.starts_with(b"#") || bytes.starts_with(b"//")) && !self.is_row(&dialect.split(first_line));
        let record = dialect.split(if is_comment { first_line } else { bytes });
        let mut length = record.length;
        match record.ending {
            _ if is_comment => {}
            Ending::EndOfBytes | Ending::OpenQuote if !at_end => return Ok(None),
            Ending::OpenQuote if first_line.len() < bytes.len() => {
                length = first_line.len();
                self.clock
                    .lose(Problem::new("a quote is never closed", "close it, or remove the line").at_line(self.line), batch);
            }
            Ending::OpenQuote => self.clock.lose(cut_off(self.line), batch),
            _ => self.push_record(&record, catalog, batch).map_err(|problem| problem.or_at_line(self.line))?,
        }
        if length > first_line.len() && !self.has_noted_quoted_rows {
            self.note_any_quoted_row(&bytes[first_line.len()..length], batch);
        }
        self.line += memchr::memchr_iter(dialect.line_break, &bytes[..length]).count() as u64;
        Ok(Some(length))
    }

    /// Two stray quotes make one cell of all the rows between them.
    fn note_any_quoted_row(&mut self, later_lines: &[u8], batch: &mut Batch) {
        let Dialect { separator, line_break, .. } = self.header.dialect;
        self.has_noted_quoted_rows = later_lines.split(|&byte| byte == line_break).any(|line| {
            let cells: Vec<_> = line.split(|&byte| byte == separator).map(<[u8]>::trim_ascii).collect();
            cells.len() == self.columns.len() && self.columns.time.is_some_and(|time| Clock::looks_like_time(cells[time]))
        });
        let note = Problem::new("a quoted cell runs on over what look like rows", "if they are rows, remove the stray quotes");
        batch.notes.extend(self.has_noted_quoted_rows.then(|| note.at_line(self.line).concerning(Concern::Everything)));
    }

    /// Tells a row whose first cell is something like `#3`, `#N/A` or `#####` from a comment.
    fn is_row(&self, record: &Record) -> bool {
        let first = &record.cells[0];
        let is_overflow = first.len() > 2 && first.iter().all(|&byte| byte == b'#') && record.cells.len() > 1;
        let is_error_value = is_overflow || first.ends_with(b"!") || first.eq_ignore_ascii_case(b"#n/a");
        record.cells.len() == self.columns.len() && (is_error_value || Clock::looks_like_time(&self.time_text(&record.cells)))
    }

    fn push_record(&mut self, record: &Record, catalog: &mut Catalog, batch: &mut Batch) -> Result<(), Problem> {
        let (cells, width) = (&record.cells, self.columns.len());
        let filled = cells.iter().rposition(|cell| !cell.is_empty()).map_or(0, |last| last + 1);
        // Where only the rows keep the time, one with nothing in it still takes its turn.
        let is_blank = filled == 0 && (!self.clock.has_period() || cells.len() == 1);
        let is_short = cells.len() < self.header.least_cells() && !self.allows_short_rows;
        if is_blank
            || (filled > 0 && cells[0] == self.header.cells[0].as_bytes() && self.header.is_repeated_by(cells))
            || self.read_units(cells, catalog, batch)
        {
            return Ok(());
        } else if is_short && record.ending == Ending::EndOfBytes {
            self.clock.lose(cut_off(self.line), batch);
            return Ok(());
        } else if is_short || filled > width {
            let message = format!("the header has {width} cells, but this row has {}", cells.len());
            self.clock.lose(
                Problem::new(message, "mend the line, and quote any cell that holds the separator").at_line(self.line),
                batch,
            );
            return Ok(());
        }
        self.columns.cells.learn(cells, &mut batch.notes);
        if let Some(json) = self.columns.log.and_then(|column| cells.get(column)).filter(|json| !json.is_empty())
            && let Err(problem) = batch.take_description(json, self.clock.latest().is_none(), catalog)
        {
            batch.losses.push(problem.at_line(self.line));
        }
        let Some(time) = self.clock.read(&self.time_text(cells), self.line, batch)? else { return Ok(()) };
        let (row, cell) = (batch.push_row(time), |column: usize| cells.get(column).map_or(&[][..], |cell| cell));
        if let Some(column) = self.columns.untimed.filter(|&column| !cell(column).is_empty()) {
            batch.mark_untimed(row, cell(column));
        }
        match self.columns.gap.map(cell).filter(|until| !until.is_empty()).map(|until| self.clock.parse(until)) {
            None => return self.columns.push_fields(row, cell, catalog, batch),
            Some(Some(until)) if until > time => batch.gaps.push(Gap { row, until }),
            Some(_) => self.clock.lose(Problem::new("the log reports a loss of unknown extent", "").at_line(self.line), batch),
        }
        Ok(())
    }

    /// Takes a row of units, or of the like, between the header and the first row.
    fn read_units(&mut self, cells: &[Cow<[u8]>], catalog: &mut Catalog, batch: &mut Batch) -> bool {
        if self.clock.latest().is_some() || cells.len() != self.columns.len().max(cells.len()) || self.allows_short_rows {
            return false;
        }
        let words: Vec<_> = cells.iter().map(|cell| String::from_utf8_lossy(cell)).collect();
        let bare = |column: usize| words[column].trim_matches(['[', ']', '(', ')', '<', '>', ' ']);
        let has_number = cells.iter().any(|cell| **cell != *b"1" && Clock::looks_like_time(&with_decimal_point(cell)));
        let time = self.columns.time.map(|time| bare(time).to_lowercase());
        let is_units = match &time {
            Some(time) => {
                time.parse::<TimeUnit>().is_ok()
                    || ["", "-", "utc", "ts"].contains(&time.as_str())
                    || time.contains("hh")
                    || time.contains("yy")
            }
            None => {
                words.iter().all(|word| word.is_empty() || word.starts_with(['[', '(']))
                    && words.iter().any(|word| !word.is_empty())
            }
        };
        if is_units && !has_number {
            self.clock.stated_unit = self.clock.stated_unit.or(time.and_then(|time| time.parse().ok()));
            self.columns.state_units((0..words.len()).map(|column| bare(column).to_owned()).collect(), catalog);
            batch.notes.push(Problem::new("this line is read as the columns' units", "").at_line(self.line));
        }
        is_units && !has_number
    }
}

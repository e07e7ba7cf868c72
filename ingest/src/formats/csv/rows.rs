//! Reads the rows under a header: regular ones in blocks, and the rest by splitting each record.

use std::borrow::Cow;

use super::block::Block;
use super::cell::with_decimal_point;
use super::columns::Columns;
use super::header::{Header, least_cells};
use super::scan::{CellIndex, ScanRules};
use super::split::{Dialect, Ending, Record, SPACES, is_padded_with_zeros};
use super::{block_times, hex, series};
use crate::model::decoder::DecoderState;
use crate::model::{Batch, Catalog, DoubtScope, Gap, InputError, Time};
use crate::parse::InputOptions;
use crate::parse::clock::Clock;
use crate::parse::damage::{cut_off, find_zero_bytes, zero_bytes};

/// How far ahead a date is sought that shows whether the day or the month comes first.
const DATE_SEARCH_BYTES: usize = 4 << 20;

/// The decoder of a table's rows, once its header is known.
#[derive(Clone)]
pub(super) struct Rows {
    header: Header,
    columns: Columns,
    clock: Clock,
    options: InputOptions,
    /// Whether the order of dates and the hexadecimal columns have been settled.
    has_looked_ahead: bool,
    has_noted_quoted_rows: bool,
    /// The number of the next line.
    line: u64,
}

impl Rows {
    pub fn new(
        mut header: Header,
        options: &InputOptions,
        catalog: &mut Catalog,
        batch: &mut Batch,
    ) -> Result<Rows, InputError> {
        batch.notes.append(&mut header.notes);
        let mut clock = Clock::new(options);
        if let Some(time) = &mut header.time {
            batch.notes.extend(time.note.take());
            clock.read_from(time);
        }
        if let Some(period) = header.period {
            clock.keep_period(period);
        }
        let columns = Columns::new(&header, options, catalog, batch)?;
        Ok(Rows {
            line: header.next_line,
            header,
            columns,
            clock,
            options: options.clone(),
            has_looked_ahead: false,
            has_noted_quoted_rows: false,
        })
    }

    pub fn line(&self) -> u64 {
        self.line
    }

    pub fn decoder_state(&self) -> Option<DecoderState> {
        self.clock
            .decoder_state(self.line, self.columns.cells.learnt_settings())
    }

    pub fn skip(&mut self, lines: u64, latest: Time) {
        self.line += lines;
        self.clock.skip_to(latest);
    }

    /// Returns the text of a row's time, with its date if that has a column of its own.
    fn time_text<'a>(&mut self, cells: &'a [Cow<[u8]>]) -> Cow<'a, [u8]> {
        let cell = |column: usize| cells.get(column).map_or(&[][..], |cell| cell);
        match &self.header.time {
            Some(time) if time.is_joined() => time.join(&mut self.clock, cell),
            Some(time) => with_decimal_point(cell(time.index)),
            None => Cow::default(),
        }
    }

    /// Looks ahead if the first date could be read two ways. Returns whether that is settled.
    fn settle_dates(&mut self, bytes: &[u8], at_end: bool) -> bool {
        let dialect = self.header.dialect;
        let lines = bytes[..bytes.len().min(DATE_SEARCH_BYTES)]
            .split_inclusive(|&byte| byte == dialect.line_break);
        let mut undecided_date = Vec::new();
        for line in lines.take_while(|line| at_end || line.last() == Some(&dialect.line_break)) {
            let cells = dialect.split(line).cells;
            let text = self.time_text(&cells);
            let date = text
                .split(|&byte| byte == b' ')
                .next()
                .unwrap_or_default()
                .to_vec();
            if date == undecided_date || !self.clock.looks_like_time(&text) {
                continue;
            }
            let shown = if self.clock.date_order.is_none() {
                self.clock.date_order_in(&text)
            } else {
                None
            };
            match shown {
                Some(None) if self.clock.continuing_order(&text).is_none() => undecided_date = date,
                shown => {
                    self.clock.date_order = self.clock.date_order.or(shown.flatten());
                    return true;
                }
            }
        }
        at_end || bytes.len() >= DATE_SEARCH_BYTES
    }

    /// Looks ahead if a first cell could be a hexadecimal id. Returns whether that is settled.
    fn settle_hex_columns(&mut self, bytes: &[u8], at_end: bool, catalog: &Catalog) -> bool {
        // Each signal in a column of values has its own type, and `convert` marks text itself.
        if self.columns.is_long() || self.columns.name(0) == crate::model::reserved::TIME_FIELD {
            return true;
        }
        let is_signal = |column: usize| {
            let is_time = self
                .header
                .time
                .as_ref()
                .is_some_and(|time| time.has_column(column));
            !is_time
                && column < self.columns.len()
                && catalog.may_want_field(self.columns.name(column))
        };
        let widths = hex::widths(
            &self.header.first_row,
            is_signal,
            bytes,
            self.header.dialect,
            at_end,
        );
        let Some(widths) = widths else { return false };
        self.columns
            .cells
            .set_hex_widths(&widths, &self.header.first_row);
        true
    }

    /// Decodes the whole records at the start of `bytes`, and returns how many bytes they took.
    pub fn decode(
        &mut self,
        bytes: &[u8],
        at_end: bool,
        index: &mut CellIndex,
        catalog: &mut Catalog,
        batch: &mut Batch,
    ) -> Result<usize, InputError> {
        self.has_looked_ahead = self.has_looked_ahead
            || ((self.header.time.is_none() || self.settle_dates(bytes, at_end))
                && self.settle_hex_columns(bytes, at_end, catalog));
        if !self.has_looked_ahead {
            return Ok(0);
        }

        let mut start = 0;
        while start < bytes.len() {
            if !self.columns.cells.style.learns_from_every_row() {
                start += self.decode_regular_lines(&bytes[start..], index, catalog, batch)?;
            }
            let rest = &bytes[start..];
            let has_line = memchr::memchr(self.header.dialect.line_break, rest).is_some();
            if rest.is_empty() || !(has_line || at_end) {
                break;
            }
            match self.decode_with_care(rest, at_end, catalog, batch)? {
                Some(length) => start += length,
                None => break,
            }
        }
        self.columns.cells.report_doubts(catalog, batch);
        Ok(start)
    }

    /// Decodes the lines that the index can cover, and returns how many bytes they took.
    fn decode_regular_lines(
        &mut self,
        bytes: &[u8],
        index: &mut CellIndex,
        catalog: &mut Catalog,
        batch: &mut Batch,
    ) -> Result<usize, InputError> {
        let rules = ScanRules {
            dialect: self.header.dialect,
            odd_byte: self.columns.cells.style.telling_byte(),
            allows_doubled_quotes: self.columns.is_uniform(),
        };
        index.scan(bytes, rules);

        let mut line = 0;
        let mut most_rows = usize::MAX;
        while line < index.line_count() {
            let mut rows = self.push_block(index.block(bytes, line, most_rows), catalog, batch)?;
            // Measuring all the rest again after each odd row would take quadratic time.
            most_rows = 4 * rows + 4;
            if rows == 0 {
                let start = index.line_start(line);
                if self
                    .decode_with_care(&bytes[start..], false, catalog, batch)?
                    .is_none()
                {
                    break;
                }
                rows = 1;
            }
            line += rows;
        }
        Ok(index.line_start(line))
    }

    /// Reads the block's rows up to the first that needs care, and returns their count.
    fn push_block(
        &mut self,
        mut block: Block,
        catalog: &mut Catalog,
        batch: &mut Batch,
    ) -> Result<usize, InputError> {
        if block.width() < self.columns.len() {
            return Ok(0);
        }
        // Where the time comes first, a comment or a repeated header shows by having none.
        if self.columns.time != Some(0) || self.clock.has_period() {
            let name = self.header.cells.first().map(AsRef::as_ref);
            let is_only_cell = block.width() == 1;
            block.keep_while(0, |cell| {
                let is_comment = cell.starts_with(b"#") || cell.starts_with(b"//");
                !(is_comment || Some(cell) == name || (is_only_cell && cell.is_empty()))
            });
        }
        // Spaces at the end of a line separate nothing, so such a row lacks a cell.
        if self.header.dialect.separator == SPACES {
            block.keep_while(self.columns.len() - 1, |cell| !cell.is_empty());
        }
        let special = [self.columns.gap, self.columns.untimed, self.columns.log];
        let extra = self.columns.len()..block.width();
        for column in special.into_iter().flatten().chain(extra) {
            block.keep_while(column, <[u8]>::is_empty);
        }

        let point = self.columns.cells.style.point();
        let time = self.header.time.as_ref();
        let rows = block_times::push(&mut block, time, point, &mut self.clock, &mut batch.times);
        block.keep_first(rows);
        self.columns
            .push_block(block, catalog, batch)
            .map_err(|(row, problem)| problem.at_line(self.line + u64::from(row)))?;
        self.line += rows as u64;
        Ok(rows)
    }

    /// Reads one record of any kind. Returns its length, or `None` if more bytes are needed.
    #[inline(never)]
    fn decode_with_care(
        &mut self,
        bytes: &[u8],
        at_end: bool,
        catalog: &mut Catalog,
        batch: &mut Batch,
    ) -> Result<Option<usize>, InputError> {
        let dialect = self.header.dialect;
        let first_line =
            memchr::memchr(dialect.line_break, bytes).map_or(bytes, |end| &bytes[..=end]);
        let is_comment = (bytes.starts_with(b"#") || bytes.starts_with(b"//"))
            && !self.is_row(&dialect.split(first_line));
        let record = dialect.split(if is_comment { first_line } else { bytes });
        let mut length = record.length;
        match record.ending {
            Ending::EndOfBytes | Ending::OpenQuote if !at_end && !is_comment => return Ok(None),
            _ if find_zero_bytes(&bytes[..length]).is_some() => {
                // The zeros may have taken the place of a closing quote.
                if find_zero_bytes(first_line).is_some() {
                    length = first_line.len();
                }
                let mut problem = zero_bytes(self.line);
                if is_padded_with_zeros(&record) {
                    problem.remedy = format!(
                        "if the logger pads its cells with them, remove them with `tr -d '\\0'`; {}",
                        problem.remedy
                    );
                }
                self.clock.lose(problem, batch);
            }
            _ if is_comment => {}
            Ending::OpenQuote if first_line.len() < bytes.len() => {
                length = first_line.len();
                self.clock.lose(
                    InputError::new("a quote is never closed", "close it, or remove the line")
                        .at_line(self.line),
                    batch,
                );
            }
            Ending::OpenQuote => self.clock.lose(cut_off(self.line), batch),
            _ if !self.is_whole_row(&record, batch) => {}
            _ => {
                let style = &mut self.columns.cells.style;
                let has_learnt = style.learn(&record.cells, &bytes[length..], dialect, at_end);
                if !has_learnt.map_err(|problem| problem.at_line(self.line))? {
                    return Ok(None);
                }
                self.push_record(&record.cells, catalog, batch)
                    .map_err(|problem| problem.or_at_line(self.line))?;
            }
        }

        if length > first_line.len() && !self.has_noted_quoted_rows {
            self.note_any_quoted_row(&bytes[first_line.len()..length], batch);
        }
        self.line += memchr::memchr_iter(dialect.line_break, &bytes[..length]).count() as u64;
        Ok(Some(length))
    }

    /// Raises a doubt if the later lines of a quoted cell look like rows. Two stray quotes make one
    /// cell of all the rows between them.
    fn note_any_quoted_row(&mut self, later_lines: &[u8], batch: &mut Batch) {
        let Dialect {
            separator,
            line_break,
            ..
        } = self.header.dialect;
        self.has_noted_quoted_rows = later_lines.split(|&byte| byte == line_break).any(|line| {
            let cells: Vec<_> = line
                .split(|&byte| byte == separator)
                .map(<[u8]>::trim_ascii)
                .collect();
            cells.len() == self.columns.len()
                && self
                    .columns
                    .time
                    .is_some_and(|time| self.clock.looks_like_time(cells[time]))
        });
        if !self.has_noted_quoted_rows {
            return;
        }
        let note = InputError::new(
            "a quoted cell runs on over what look like rows",
            "if they are rows, remove the stray quotes",
        );
        batch
            .notes
            .push(note.at_line(self.line).concerning(DoubtScope::Everything));
    }

    /// Tells a row whose first cell is something like `#3`, `#N/A` or `#####` from a comment.
    fn is_row(&mut self, record: &Record) -> bool {
        let first = &record.cells[0];
        let is_overflow =
            first.len() > 2 && first.iter().all(|&byte| byte == b'#') && record.cells.len() > 1;
        let is_error_value =
            is_overflow || first.ends_with(b"!") || first.eq_ignore_ascii_case(b"#n/a");
        let time = self.time_text(&record.cells);
        record.cells.len() == self.columns.len()
            && (is_error_value || self.clock.looks_like_time(&time))
    }

    /// Returns false for a blank line or a repeated header, and for a record with the wrong number
    /// of cells, which it reports as lost.
    fn is_whole_row(&mut self, record: &Record, batch: &mut Batch) -> bool {
        let cells = &record.cells;
        let width = self.columns.len();
        let filled = cells
            .iter()
            .rposition(|cell| !cell.is_empty())
            .map_or(0, |last| last + 1);
        // Where only the rows keep the time, one with nothing in it still takes its turn.
        let is_blank = filled == 0 && (!self.clock.has_period() || cells.len() == 1);
        let is_short =
            cells.len() < least_cells(&self.header.cells) && self.options.columns.is_none();
        if is_blank || self.header.is_repeated_by(cells) {
            return false;
        } else if is_short && record.ending == Ending::EndOfBytes {
            self.clock.lose(cut_off(self.line), batch);
            return false;
        } else if is_short || filled > width {
            let message = format!(
                "the header has {width} cells, but this row has {}",
                cells.len()
            );
            self.clock.lose(
                InputError::new(
                    message,
                    "mend the line, and quote any cell that holds the separator",
                )
                .at_line(self.line),
                batch,
            );
            return false;
        }
        true
    }

    /// Appends a record that has been split into cells.
    fn push_record(
        &mut self,
        cells: &[Cow<[u8]>],
        catalog: &mut Catalog,
        batch: &mut Batch,
    ) -> Result<(), InputError> {
        if let Some(json) = self
            .columns
            .log
            .and_then(|column| cells.get(column))
            .filter(|json| !json.is_empty())
            && let Err(problem) =
                batch.take_description(json, self.clock.latest().is_none(), catalog)
        {
            batch.losses.push(problem.at_line(self.line));
        }

        let text = self.time_text(cells);
        let time = self
            .clock
            .read(&text, self.line, batch)
            .map_err(|problem| self.with_series_remedy(problem, &text, cells))?;
        let Some(time) = time else { return Ok(()) };

        let row = batch.push_row(time);
        let cell = |column: usize| cells.get(column).map_or(&[][..], |cell| cell);
        if let Some(column) = self
            .columns
            .untimed
            .filter(|&column| !cell(column).is_empty())
        {
            batch.mark_untimed(row, cell(column));
        }
        let Some(until) = self.columns.gap.map(cell).filter(|until| !until.is_empty()) else {
            return self.columns.push_fields(row, cell, catalog, batch);
        };
        match self.clock.parse(until) {
            Some(until) if until > time => batch.gaps.push(Gap { row, until }),
            _ => self.clock.lose(
                InputError::new("the log reports a loss of unknown extent", "").at_line(self.line),
                batch,
            ),
        }
        Ok(())
    }

    /// Adds a remedy to a step back in time, if the table seems to have one series after another.
    /// Time starts again with each of those.
    fn with_series_remedy(
        &mut self,
        problem: InputError,
        time: &[u8],
        cells: &[Cow<[u8]>],
    ) -> InputError {
        match self
            .clock
            .restart(time)
            .and_then(|back| series::remedy(&self.header, cells, back, &self.options))
        {
            Some(remedy) => InputError {
                remedy: format!("{remedy}; otherwise {}", problem.remedy),
                ..problem
            },
            None => problem,
        }
    }
}

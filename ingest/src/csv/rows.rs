//! Reads the rows under a header: plain ones straight from the cell index, and the rest with care.

use super::cell::{read_cell, with_decimal_point};
use super::header::Header;
use super::scan::CellIndex;
use super::split::{Ending, Record};
use crate::clock::Clock;
use crate::decoder::{NAME_FIELDS, cut_off};
use crate::number::parse_plain;
use crate::{Batch, Catalog, Event, EventId, Problem, SignalId};

pub(super) struct Rows {
    header: Header,
    names: Vec<String>,
    clock: Clock,
    /// The columns that may name a record, in order of preference.
    name_columns: Vec<usize>,
    /// The wanted columns of an unnamed record.
    unnamed: Vec<(usize, SignalId)>,
    /// The wanted columns of each event's records.
    named: Vec<Option<Vec<(usize, SignalId)>>>,
    has_noted_renaming: bool,
    /// The number of the next line.
    line: u64,
}

impl Rows {
    pub fn new(mut header: Header, catalog: &mut Catalog, batch: &mut Batch) -> Result<Rows, Problem> {
        if header.lines_above > 0 {
            let message = format!("this line is read as the header, and the {} above it passed over", header.lines_above);
            batch.notes.push(Problem::new(message, "").at_line(header.next_line - 1));
        }
        batch.notes.extend(header.time.note.take());
        let names = header.unique_names(&mut batch.notes);
        let name_columns = NAME_FIELDS.iter().filter_map(|field| names.iter().position(|name| name.eq_ignore_ascii_case(field)));
        let mut rows = Rows {
            clock: Clock::new(header.time.unit),
            name_columns: name_columns.collect(),
            unnamed: Vec::new(),
            named: Vec::new(),
            has_noted_renaming: catalog.wants_everything(),
            line: header.next_line,
            names,
            header,
        };
        rows.unnamed = rows.wanted_columns(None, catalog)?;
        Ok(rows)
    }

    pub fn line(&self) -> u64 {
        self.line
    }

    fn wanted_columns(&self, event: Option<EventId>, catalog: &mut Catalog) -> Result<Vec<(usize, SignalId)>, Problem> {
        let mut wanted = Vec::new();
        for (column, name) in self.names.iter().enumerate() {
            if column != self.header.time.index && self.name_columns.first() != Some(&column) {
                let signal = catalog.see_field(event, name).map_err(|problem| problem.at_line(self.line))?;
                wanted.extend(signal.map(|signal| (column, signal)));
            }
        }
        Ok(wanted)
    }

    pub fn decode(
        &mut self,
        bytes: &[u8],
        at_end: bool,
        index: &mut CellIndex,
        catalog: &mut Catalog,
        batch: &mut Batch,
    ) -> Result<usize, Problem> {
        index.scan(bytes, self.header.dialect.separator, self.header.dialect.line_break);
        let find_quote = |from: usize| memchr::memchr(b'"', &bytes[from..]).map_or(usize::MAX, |found| from + found);
        let (mut start, mut next_quote) = (0, find_quote(0));
        for ends in index.lines() {
            let end = ends[ends.len() - 1] as usize;
            if end < start {
                continue; // A line break inside quotes, already read.
            }
            if end < next_quote && ends.len() >= self.names.len() && bytes[start] != b'#' {
                let cell = |column: usize| {
                    let first = if column == 0 { start } else { ends[column - 1] as usize + 1 };
                    bytes[first..ends[column] as usize].trim_ascii()
                };
                if (self.names.len()..ends.len()).all(|extra| cell(extra).is_empty())
                    && let Some(time) = self.clock.parse(cell(self.header.time.index))
                {
                    self.clock.advance(time, self.line)?;
                    self.push_fields(batch.push_row(time), cell, catalog, batch)?;
                    (start, self.line) = (end + 1, self.line + 1);
                    continue;
                }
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

    #[inline(always)]
    fn push_fields<'a>(
        &mut self,
        row: u32,
        cell: impl Fn(usize) -> &'a [u8],
        catalog: &mut Catalog,
        batch: &mut Batch,
    ) -> Result<(), Problem> {
        let wanted = match self.name_columns.iter().map(|&column| cell(column)).find(|name| !name.is_empty()) {
            None => &self.unnamed,
            Some(name) => {
                let name = self.see_event(name, catalog)?;
                batch.events.push(Event { row, name });
                if !self.has_noted_renaming
                    && let Some(&(column, _)) = self.unnamed.iter().find(|&&(column, _)| !cell(column).is_empty())
                {
                    self.note_renaming(name, column, catalog, batch);
                }
                self.named[name.index()].as_deref().unwrap_or_default()
            }
        };
        for &(column, signal) in wanted {
            let text = cell(column);
            if let Some(number) = parse_plain(text) {
                batch.column_mut(signal).push_number(row, number);
            } else if let Some(value) = read_cell(text, self.header.decimal_commas()) {
                batch.column_mut(signal).push(row, value);
            }
        }
        Ok(())
    }

    /// A column of remarks that happens to be called `event` takes its rows' samples away from the plain signals.
    #[cold]
    fn note_renaming(&mut self, event: EventId, column: usize, catalog: &Catalog, batch: &mut Batch) {
        let (event, field) = (catalog.event_name(event), &self.names[column]);
        let message = format!("this row names an event, so its `{field}` is a sample of `{event}.{field}`, not of `{field}`");
        self.has_noted_renaming = true;
        batch
            .notes
            .push(Problem::new(message, "if the rows are not events, rename the column that names them").at_line(self.line));
    }

    fn see_event(&mut self, name: &[u8], catalog: &mut Catalog) -> Result<EventId, Problem> {
        let event = catalog.see_event(name).map_err(|problem| problem.at_line(self.line))?;
        if self.named.len() <= event.index() {
            self.named.resize(event.index() + 1, None);
        }
        if self.named[event.index()].is_none() {
            self.named[event.index()] = Some(self.wanted_columns(Some(event), catalog)?);
        }
        Ok(event)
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
        let is_comment = bytes.starts_with(b"#") && !self.is_row(&dialect.split(first_line));
        let record = dialect.split(if is_comment { first_line } else { bytes });
        let mut length = record.length;
        match record.ending {
            _ if is_comment => {}
            Ending::EndOfBytes | Ending::OpenQuote if !at_end => return Ok(None),
            Ending::OpenQuote if first_line.len() < bytes.len() => {
                length = first_line.len();
                batch.losses.push(Problem::new("a quote is never closed", "close it, or remove the line").at_line(self.line));
            }
            Ending::OpenQuote => batch.losses.push(cut_off(self.line)),
            _ => self.push_record(&record, catalog, batch)?,
        }
        self.line += memchr::memchr_iter(dialect.line_break, &bytes[..length]).count() as u64;
        Ok(Some(length))
    }

    /// Tells a row whose first cell is something like `#3` or `#N/A` from a comment.
    fn is_row(&self, record: &Record) -> bool {
        record.cells.len() == self.names.len() && Clock::looks_like_time(&record.cells[self.header.time.index])
    }

    fn push_record(&mut self, record: &Record, catalog: &mut Catalog, batch: &mut Batch) -> Result<(), Problem> {
        let (cells, width) = (&record.cells, self.names.len());
        let filled = cells.iter().rposition(|cell| !cell.is_empty()).map_or(0, |last| last + 1);
        if filled == 0 {
            return Ok(());
        }
        if cells.len() < width && record.ending == Ending::EndOfBytes {
            batch.losses.push(cut_off(self.line));
        } else if cells.len() < width || filled > width {
            let message = format!("the header has {width} cells, but this row has {}", cells.len());
            batch
                .losses
                .push(Problem::new(message, "mend the line, and quote any cell that holds the separator").at_line(self.line));
        } else {
            let time = with_decimal_point(&cells[self.header.time.index], self.header.decimal_commas());
            match self.clock.read(&time, &mut batch.notes) {
                Ok(time) => {
                    self.clock.advance(time, self.line)?;
                    self.push_fields(batch.push_row(time), |column| &cells[column], catalog, batch)?;
                }
                Err(_) if self.header.is_repeated_by(cells) => {}
                Err(problem) => batch.losses.push(problem.at_line(self.line)),
            }
        }
        Ok(())
    }
}

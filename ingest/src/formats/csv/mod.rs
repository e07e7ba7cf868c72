//! Delimited text with a header.
//!
//! # Finding the header
//!
//! Loggers put titles, settings and small tables of their own above the header, and units below it.
//! So no line is taken on trust. `search` makes each line a `candidate`, once for each separator
//! that splits it, and shows every later line to each candidate. A line *fits* a candidate if it
//! has the right number of cells, and a time in the candidate's time column.
//!
//! The search ends when a candidate is confirmed. One that names its time in a usual way needs one
//! fitting row, or two if the row could belong to a preamble. Any other needs 16. If the input ends
//! first, any candidate with a fitting row will do, or else one that names its time. Among several,
//! `candidate::ranking` picks the best.
//!
//! `header_rows` tells which lines below the names still belong to the header, and `stated_period`
//! reads the first time and the step from tables that have no times. With `--columns` there is no
//! header, and `headerless` only finds the separator.
//!
//! # Reading the rows
//!
//! `scan` indexes the separators and line breaks of regular lines. `rows` takes those in `block`s,
//! and converts a column at a time: the times by `block_times`, and numbers by `parse::cells`.
//! Any other record is `split` byte by byte, with its line breaks in quotes, comments and losses.
//!
//! `columns` knows what each column is for, `cell` what a cell's text means, and `mark` which
//! decimal mark the table has.

mod block;
mod block_times;
mod candidate;
mod cell;
mod columns;
mod header;
mod header_rows;
mod headerless;
mod hex;
mod mark;
mod record_kinds;
mod rows;
mod scan;
mod search;
mod series;
mod split;
mod stated_period;

pub(crate) use cell::needs_apostrophe;
use record_kinds::refuse_several_kinds;
use rows::Rows;
use scan::CellIndex;
use search::find_header;

use crate::model::decoder::{DecoderState, Forkable};
use crate::model::{Batch, Catalog, Decoder, InputError, Time};
use crate::parse::InputOptions;
use crate::parse::damage::{MAX_LINE_BYTES, find_zero_bytes, line_too_long, zero_bytes};

/// Returns the offset at which a table's header ends, or `None` if more bytes are needed to tell.
pub(crate) fn header_end(
    bytes: &[u8],
    at_end: bool,
    options: &InputOptions,
) -> Result<Option<usize>, InputError> {
    Ok(find_header(bytes, at_end, options)?.map(|header| header.end))
}

/// Where a table's header lies, and what it spans.
#[cfg(feature = "excel")]
pub(crate) struct HeaderOutline {
    /// How many columns it names.
    pub width: usize,
    /// How many lines below the names belong to it, not counting blank ones.
    pub further_lines: usize,
    /// The number of the line after it.
    pub next_line: u64,
    /// The columns that hold the time.
    pub time_columns: Vec<usize>,
}

/// Finds a table's header. Returns `None` if more bytes are needed to tell, or if there are no lines.
#[cfg(feature = "excel")]
pub(crate) fn header_outline(
    bytes: &[u8],
    at_end: bool,
    options: &InputOptions,
) -> Result<Option<HeaderOutline>, InputError> {
    let outline = |header: header::Header| HeaderOutline {
        width: header.cells.len(),
        further_lines: header.further_rows.len(),
        next_line: header.next_line,
        time_columns: header.time.iter().flat_map(|time| time.columns()).collect(),
    };
    Ok(find_header(bytes, at_end, options)?.map(outline))
}

/// Returns true if the first of these lines is a row under that header, and not a header or a title
/// of its own.
pub(crate) fn is_row_under(header: &[u8], lines: &[u8], options: &InputOptions) -> bool {
    let found = find_header(&[header, lines].concat(), true, options);
    found.is_ok_and(|found| {
        found.is_some_and(|found| found.end == header.len() && !found.first_row.is_empty())
    })
}

/// Decodes a table: first its header, and then its rows.
pub(crate) struct CsvDecoder {
    options: InputOptions,
    /// The reader of the rows, which is `None` until the header is found.
    rows: Option<Rows>,
    index: CellIndex,
}

impl CsvDecoder {
    pub fn new(options: &InputOptions) -> CsvDecoder {
        CsvDecoder {
            options: options.clone(),
            rows: None,
            index: CellIndex::default(),
        }
    }
}

impl Decoder for CsvDecoder {
    fn decode(
        &mut self,
        bytes: &[u8],
        at_end: bool,
        catalog: &mut Catalog,
        batch: &mut Batch,
    ) -> Result<usize, InputError> {
        let mut used = 0;
        if self.rows.is_none()
            && let Some(header) = find_header(bytes, at_end, &self.options)?
        {
            used = header.end;
            refuse_several_kinds(&header, &bytes[..used])?;
            if let Some(zero) = find_zero_bytes(&bytes[..used]) {
                let breaks = memchr::memchr_iter(header.dialect.line_break, &bytes[..zero]);
                batch.losses.push(zero_bytes(1 + breaks.count() as u64));
            }
            self.rows = Some(Rows::new(header, &self.options, catalog, batch)?);
        }
        if let Some(rows) = &mut self.rows {
            used += rows.decode(&bytes[used..], at_end, &mut self.index, catalog, batch)?;
        }
        if bytes.len() - used > MAX_LINE_BYTES {
            return Err(line_too_long(self.rows.as_ref().map_or(1, Rows::line)));
        }
        Ok(used)
    }

    fn as_forkable(&mut self) -> Option<&mut dyn Forkable> {
        Some(self)
    }
}

impl Forkable for CsvDecoder {
    fn decoder_state(&self) -> Option<DecoderState> {
        self.rows.as_ref()?.decoder_state()
    }

    fn fork(&self) -> Box<dyn Forkable> {
        Box::new(CsvDecoder {
            rows: self.rows.clone(),
            ..CsvDecoder::new(&self.options)
        })
    }

    fn skip(&mut self, lines: u64, latest: Time) {
        if let Some(rows) = &mut self.rows {
            rows.skip(lines, latest);
        }
    }
}

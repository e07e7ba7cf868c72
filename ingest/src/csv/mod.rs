//! Delimited text with a header.

mod block;
mod cell;
mod columns;
#[cfg(target_arch = "x86_64")]
mod four;
mod header;
mod plain;
mod rows;
mod scan;
mod split;

pub(crate) use cell::needs_apostrophe;
use header::find_header;
use rows::Rows;
use scan::CellIndex;

use crate::ahead::{Forkable, Stance};
use crate::decoder::{MAX_LINE_BYTES, line_too_long};
use crate::{Batch, Catalog, Decoder, InputOptions, Problem, Time};

/// Where a table's header ends. `None` if more bytes are needed to tell.
pub(crate) fn header_end(bytes: &[u8], at_end: bool, options: &InputOptions) -> Result<Option<usize>, Problem> {
    Ok(find_header(bytes, at_end, options)?.map(|header| header.end))
}

pub(crate) struct CsvDecoder {
    options: InputOptions,
    /// `None` until the header is found.
    rows: Option<Rows>,
    index: CellIndex,
}

impl CsvDecoder {
    pub fn new(options: &InputOptions) -> CsvDecoder {
        CsvDecoder { options: options.clone(), rows: None, index: CellIndex::default() }
    }
}

impl Decoder for CsvDecoder {
    fn decode(&mut self, bytes: &[u8], at_end: bool, catalog: &mut Catalog, batch: &mut Batch) -> Result<usize, Problem> {
        let mut used = 0;
        if self.rows.is_none()
            && let Some(header) = find_header(bytes, at_end, &self.options)?
        {
            used = header.end;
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
    fn stance(&self) -> Option<Stance> {
        self.rows.as_ref()?.stance()
    }

    fn fork(&self) -> Box<dyn Forkable> {
        Box::new(CsvDecoder { rows: self.rows.clone(), ..CsvDecoder::new(&self.options) })
    }

    fn skip(&mut self, lines: u64, latest: Time) {
        self.rows.iter_mut().for_each(|rows| rows.skip(lines, latest));
    }
}

//! Consecutive lines with the same number of cells, which are read a column at a time. Unread cells
//! are only counted.

use std::cell::Cell;

use multiversion::multiversion;

use super::scan::LineStart;
use crate::parse::cells::{Cells, Span};

/// A run of lines that all have `width` cells on one line each.
pub(super) struct Block<'a> {
    bytes: &'a [u8],
    /// A bit for each byte, which is set if that ends a cell.
    ends: &'a [u8],
    lines: &'a [LineStart],
    width: usize,
    /// The column that was last asked for.
    column: Option<usize>,
    /// Where each row has its cell of that column.
    spans: Vec<Span>,
}

impl<'a> Block<'a> {
    pub fn new(bytes: &'a [u8], ends: &'a [u8], lines: &'a [LineStart], width: usize) -> Block<'a> {
        Block {
            bytes,
            ends,
            lines,
            width,
            column: None,
            spans: Vec::new(),
        }
    }

    pub fn rows(&self) -> usize {
        self.lines.len()
    }

    pub fn width(&self) -> usize {
        self.width
    }

    /// Returns a function that gives a row's cell in some column. Its search goes on from the
    /// column before, so columns are best taken from left to right.
    #[inline(always)]
    pub fn row(&self, row: usize) -> impl Fn(usize) -> &'a [u8] {
        let Block { bytes, ends, .. } = *self;
        let line_start = (0, self.lines[row].offset);
        let next = Cell::new(line_start);
        move |column| {
            let (from, start) = Some(next.get())
                .filter(|&(from, _)| from <= column)
                .unwrap_or(line_start);
            let span = cell_from(start, ends, (column - from) as u32);
            next.set((column + 1, span.end + 1));
            Cells { bytes, spans: &[] }.text_in(span)
        }
    }

    /// Drops the rows from the first one on whose cell in this column is not accepted.
    pub fn keep_while(&mut self, column: usize, accepts: impl Fn(&[u8]) -> bool) {
        let rows = self.column(column).texts().take_while(|cell| accepts(cell));
        let count = rows.count();
        self.keep_first(count);
    }

    pub fn keep_first(&mut self, rows: usize) {
        self.lines = &self.lines[..rows];
        self.spans.truncate(rows);
    }

    /// Returns a column's cells. The search goes on from the column before, so columns are best
    /// taken from left to right.
    pub fn column(&mut self, column: usize) -> Cells<'_> {
        let next = match self.column.replace(column) {
            Some(before) if before == column => return self.cells(),
            Some(before) if before < column => before + 1,
            _ => {
                // As if a cell ended just before each line.
                self.spans.clear();
                self.spans.extend(self.lines.iter().map(|line| Span {
                    start: 0,
                    end: line.offset.wrapping_sub(1),
                }));
                0
            }
        };
        move_right(&mut self.spans, self.ends, (column - next) as u32);
        // Carriage returns are trimmed only for speed, as a number with padding takes a slower
        // path.
        let has_return =
            |span: &Span| span.start < span.end && self.bytes[span.end as usize - 1] == b'\r';
        if column + 1 == self.width && self.spans.first().is_some_and(has_return) {
            for span in &mut self.spans {
                span.end -= u32::from(has_return(span));
            }
        }
        self.cells()
    }

    fn cells(&self) -> Cells<'_> {
        Cells {
            bytes: self.bytes,
            spans: &self.spans,
        }
    }
}

/// Moves each span to the next cell of its line, after skipping `skipped` cells.
#[multiversion(targets("x86_64+avx2+bmi1+bmi2+popcnt"))]
fn move_right(spans: &mut [Span], ends: &[u8], skipped: u32) {
    // The usual case has its own loop, in which nothing is counted.
    if skipped == 0 {
        for span in spans {
            *span = cell_from(span.end.wrapping_add(1), ends, 0);
        }
    } else {
        for span in spans {
            *span = cell_from(span.end.wrapping_add(1), ends, skipped);
        }
    }
}

/// Returns the cell that begins at `start`, or the one `skipped` cells later, which must exist.
#[inline(always)]
fn cell_from(mut start: u32, ends: &[u8], mut skipped: u32) -> Span {
    let word = |offset: u32| {
        u64::from_le_bytes(
            ends[offset as usize / 8..offset as usize / 8 + 8]
                .try_into()
                .unwrap_or_default(),
        )
    };
    let mut offset = start;
    let mut bits = word(start) >> (start % 8);
    if skipped > 0 {
        while bits.count_ones() < skipped {
            skipped -= bits.count_ones();
            offset = offset / 8 * 8 + 64;
            bits = word(offset);
        }
        // The second test always holds, but keeps this short loop from being unrolled.
        while skipped > 1 && bits != 0 {
            skipped -= 1;
            bits &= bits - 1;
        }
        start = offset + bits.trailing_zeros() + 1;
        bits &= bits.wrapping_sub(1);
    }
    while bits == 0 {
        offset = offset / 8 * 8 + 64;
        bits = word(offset);
    }
    Span {
        start,
        end: offset + bits.trailing_zeros(),
    }
}

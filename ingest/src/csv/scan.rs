//! Finds every separator and line break in a stretch of bytes, 64 at a time.

use multiversion::multiversion;
use wide::u8x16;

use crate::number::PlainDecimal;

#[derive(Default)]
pub(super) struct CellIndex {
    /// The offset at which each cell starts, which is one past a separator or a line break. Then scratch space.
    starts: Vec<u32>,
    /// For each line, the place of its first cell among those. The last is that of a line that has not ended.
    lines: Vec<u32>,
}

/// Consecutive lines with as many cells each.
#[derive(Clone, Copy)]
pub(super) struct Block<'a> {
    bytes: &'a [u8],
    /// Those of the cells, and of the line after them.
    starts: &'a [u32],
    width: usize,
}

impl CellIndex {
    /// Ignores quotes: the caller reads a line that has one by other means.
    pub fn scan(&mut self, bytes: &[u8], separator: u8, line_break: u8) {
        if self.starts.len() < bytes.len() + 129 {
            self.starts.resize(bytes.len() + 129, 0);
        }
        self.lines.clear();
        self.lines.push(0);
        scan(bytes, [separator, line_break], &mut self.starts, &mut self.lines);
    }

    pub fn line_count(&self) -> usize {
        self.lines.len() - 1
    }

    #[inline(always)]
    pub fn line<'a>(&'a self, bytes: &'a [u8], line: usize) -> Block<'a> {
        let starts = &self.starts[self.lines[line] as usize..=self.lines[line + 1] as usize];
        Block { bytes, starts, width: starts.len() - 1 }
    }

    /// The lines from this one on, for as long as they have that many cells and end before `limit`.
    #[inline(always)]
    pub fn block<'a>(&'a self, bytes: &'a [u8], line: usize, width: usize, limit: usize) -> Block<'a> {
        let is_regular = |pair: &&[u32]| (pair[1] - pair[0]) as usize == width && self.starts[pair[1] as usize] as usize <= limit;
        let rows = self.lines[line..].windows(2).take_while(is_regular).count();
        Block { bytes, starts: &self.starts[self.lines[line] as usize..][..=rows * width], width }
    }
}

impl<'a> Block<'a> {
    pub fn rows(self) -> usize {
        (self.starts.len() - 1) / self.width
    }

    pub fn width(self) -> usize {
        self.width
    }

    /// Where the line after it starts.
    pub fn end(self) -> usize {
        self.starts[self.starts.len() - 1] as usize
    }

    pub fn first(self, rows: usize) -> Block<'a> {
        Block { starts: &self.starts[..=rows * self.width], ..self }
    }

    /// Of the first row, without padding.
    #[inline(always)]
    pub fn cell(self, column: usize) -> &'a [u8] {
        self.bytes[self.starts[column] as usize..self.starts[column + 1] as usize - 1].trim_ascii()
    }

    /// Without its first rows.
    pub fn after(self, rows: usize) -> Block<'a> {
        Block { starts: &self.starts[rows * self.width..], ..self }
    }

    /// Converts a column for as long as its cells are plain numbers that `convert` takes, and counts those.
    pub fn extend_plain<T: Copy + Default>(
        self,
        column: usize,
        out: &mut Vec<T>,
        convert: impl FnMut(PlainDecimal) -> Option<T>,
    ) -> usize {
        let before = out.len();
        out.resize(before + self.rows(), T::default());
        let count = fill_plain(self, column, &mut out[before..], convert);
        out.truncate(before + count);
        count
    }

    #[inline(always)]
    pub fn cells(self, mut place: usize) -> impl Iterator<Item = &'a [u8]> {
        std::iter::from_fn(move || {
            let cell = (place + 1 < self.starts.len()).then(|| self.cell(place));
            place += self.width;
            cell
        })
    }
}

#[multiversion(targets("x86_64+avx2+bmi1+bmi2"))]
fn fill_plain<T, F: FnMut(PlainDecimal) -> Option<T>>(block: Block, column: usize, out: &mut [T], mut convert: F) -> usize {
    for (row, slot) in out.iter_mut().enumerate() {
        let place = row * block.width + column;
        let (end, start) = (block.starts[place + 1].wrapping_sub(1), block.starts[place]);
        let converted = match PlainDecimal::parse_short(block.bytes, start as usize, end as usize) {
            Some(plain) => convert(plain),
            None => PlainDecimal::parse(block.cell(place)).and_then(&mut convert),
        };
        let Some(converted) = converted else { return row };
        *slot = converted;
    }
    out.len()
}

#[multiversion(targets("x86_64+avx2+bmi1+bmi2+popcnt"))]
fn scan(bytes: &[u8], marks: [u8; 2], starts: &mut [u32], lines: &mut Vec<u32>) {
    let (blocks, rest) = bytes.as_chunks::<64>();
    let mut last = [0; 64];
    last[..rest.len()].copy_from_slice(rest);
    let mut cells = 0;
    for (number, block) in blocks.iter().chain([&last]).enumerate() {
        let mut breaks = positions(block, marks[1]);
        let mut ends = breaks | positions(block, marks[0]);
        while breaks != 0 {
            lines.push(cells as u32 + (ends & (breaks ^ (breaks - 1))).count_ones());
            breaks &= breaks - 1;
        }
        let found = ends.count_ones() as usize;
        // Writing past the last one, in groups of four, is cheaper than a branch for each.
        for group in starts[cells + 1..cells + 65].as_chunks_mut::<4>().0.iter_mut().take(found.div_ceil(4)) {
            for slot in group {
                *slot = number as u32 * 64 + 1 + ends.trailing_zeros();
                ends &= ends.wrapping_sub(1);
            }
        }
        cells += found;
    }
}

#[inline(always)]
fn positions(block: &[u8; 64], byte: u8) -> u64 {
    let lanes = block.as_chunks::<16>().0.iter().enumerate();
    lanes.fold(0, |mask, (lane, bytes)| {
        mask | u64::from(u8x16::from_array(*bytes).simd_eq(u8x16::splat(byte)).to_bitmask()) << (16 * lane)
    })
}

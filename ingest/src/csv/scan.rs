//! Finds every separator and line break in a stretch of bytes, 64 at a time.

use wide::u8x16;

#[derive(Default)]
pub(super) struct CellIndex {
    /// The offset of each separator and line break, then scratch space.
    cell_ends: Vec<u32>,
    /// For each line break, how many cells end at or before it.
    line_ends: Vec<u32>,
}

impl CellIndex {
    /// Ignores quotes: the caller reads a line that has one by other means.
    pub fn scan(&mut self, bytes: &[u8], separator: u8, line_break: u8) {
        self.line_ends.clear();
        if self.cell_ends.len() < bytes.len() + 128 {
            self.cell_ends.resize(bytes.len() + 128, 0);
        }
        let (blocks, rest) = bytes.as_chunks::<64>();
        let mut last = [0; 64];
        last[..rest.len()].copy_from_slice(rest);
        let mut cells = 0;
        for (number, block) in blocks.iter().chain([&last]).enumerate() {
            let mut breaks = positions(block, line_break);
            let mut ends = breaks | positions(block, separator);
            while breaks != 0 {
                self.line_ends.push(cells as u32 + (ends & (breaks ^ (breaks - 1))).count_ones());
                breaks &= breaks - 1;
            }
            let found = ends.count_ones() as usize;
            // Writing past the last one, in groups of four, is cheaper than a branch for each.
            for group in self.cell_ends[cells..cells + 64].as_chunks_mut::<4>().0.iter_mut().take(found.div_ceil(4)) {
                for slot in group {
                    *slot = number as u32 * 64 + ends.trailing_zeros();
                    ends &= ends.wrapping_sub(1);
                }
            }
            cells += found;
        }
    }

    /// For each whole line, the offsets at which its cells end. The last is that of its line break.
    pub fn lines(&self) -> impl Iterator<Item = &[u32]> {
        let mut first = 0;
        self.line_ends.iter().map(move |&last| &self.cell_ends[std::mem::replace(&mut first, last as usize)..last as usize])
    }
}

#[inline(always)]
fn positions(block: &[u8; 64], byte: u8) -> u64 {
    let lanes = block.as_chunks::<16>().0.iter().enumerate();
    lanes.fold(0, |mask, (lane, bytes)| {
        mask | u64::from(u8x16::from_array(*bytes).simd_eq(u8x16::splat(byte)).to_bitmask()) << (16 * lane)
    })
}

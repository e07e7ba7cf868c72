//! Finds every separator and line break in a stretch of bytes, 64 at a time.
//!
//! The index covers only *regular* lines. In those, a quote either opens a cell or closes it on the
//! same line, and there is no zero byte. The scan stops at the first line of any other kind.

use multiversion::multiversion;
use multiversion::target::match_target;
use wide::u8x16;

use super::block::Block;
use super::split::{Dialect, SPACES};

/// The positions of the cells and lines in a stretch of bytes.
#[derive(Default)]
pub(super) struct CellIndex {
    /// A bit for each byte, which is set if that ends a cell. Then a spare word, so that eight
    /// bytes can be read anywhere.
    ends: Vec<[u8; 8]>,
    /// The start of each line. The last is that of a line that has not ended, or is not regular.
    /// Room for more follows.
    lines: Vec<LineStart>,
    line_count: usize,
}

/// Where a line starts, in bytes and in cells.
#[derive(Clone, Copy, Default)]
pub(super) struct LineStart {
    pub offset: u32,
    pub cells_before: u32,
}

/// What a scan takes for a regular line.
#[derive(Clone, Copy)]
pub(super) struct ScanRules {
    pub dialect: Dialect,
    /// A further byte that a regular line does not have, or else 0.
    pub odd_byte: u8,
    /// Whether a quoted cell may have doubled quotes in it.
    pub allows_doubled_quotes: bool,
}

impl CellIndex {
    /// Indexes the regular lines at the start of the bytes.
    pub fn scan(&mut self, bytes: &[u8], rules: ScanRules) {
        let words = self.ends.len().max(bytes.len() / 64 + 2);
        self.ends.resize(words, [0; 8]);
        self.line_count = scan(bytes, rules, &mut self.ends, &mut self.lines);
    }

    pub fn line_count(&self) -> usize {
        self.line_count
    }

    pub fn line_start(&self, line: usize) -> usize {
        self.lines[line].offset as usize
    }

    /// Returns the lines from this one on, for as long as they have as many cells as it has, but at
    /// most `most`.
    pub fn block<'a>(&'a self, bytes: &'a [u8], line: usize, most: usize) -> Block<'a> {
        let mut widths = self.lines[line..=self.line_count]
            .array_windows()
            .map(|[own, next]| next.cells_before - own.cells_before)
            .take(most);
        let width = widths.next().unwrap_or(0);
        let rows = 1 + widths.take_while(|&other| other == width).count();
        Block::new(
            bytes,
            self.ends.as_flattened(),
            &self.lines[line..][..rows],
            width as usize,
        )
    }
}

/// What a scan carries from 64 bytes to the next. Each is a bit for the last byte.
#[derive(Default)]
struct Carry {
    is_quoted: u64,
    is_closing_quote: u64,
    /// Whether the byte lets a cell go on, as a separator or a line break does not.
    is_in_cell: u64,
    /// Whether the byte is neither a blank nor a line break.
    is_text: u64,
}

/// Sets a bit in `all_ends` for each byte that ends a cell, and writes the start of each line after
/// the first. Returns how many lines have ended.
#[multiversion(targets("x86_64+avx2+bmi1+bmi2+popcnt"))]
fn scan(
    bytes: &[u8],
    rules: ScanRules,
    all_ends: &mut [[u8; 8]],
    lines: &mut Vec<LineStart>,
) -> usize {
    let positions = match_target! {
        // `wide` has only the lanes that every processor of the target has.
        "x86_64+avx2" => |block: &[u8; 64], wanted: &[u8]| {
            use std::arch::x86_64::*;
            let [low, high]: [__m256i; 2] = wide::bytemuck::cast(*block);
            let bits = |half| {
                let mut matches = _mm256_setzero_si256();
                for &byte in wanted {
                    let equal = _mm256_cmpeq_epi8(half, _mm256_set1_epi8(byte as i8));
                    matches = _mm256_or_si256(matches, equal);
                }
                u64::from(_mm256_movemask_epi8(matches) as u32)
            };
            bits(low) | bits(high) << 32
        },
        _ => portable_positions,
    };
    let Dialect {
        separator,
        line_break,
    } = rules.dialect;
    let (blocks, rest) = bytes.as_chunks::<64>();
    let mut last = [0; 64];
    last[..rest.len()].copy_from_slice(rest);
    let mut carry = Carry::default();
    let mut count = 0;
    // A line starts one byte after its break.
    let mut next = LineStart {
        offset: 1,
        cells_before: 0,
    };
    let (whole_ends, last_ends) = all_ends.split_at_mut(blocks.len());
    for (blocks, all_ends) in [(blocks, whole_ends), (&[last], last_ends)] {
        for (block, slot) in blocks.iter().zip(all_ends) {
            let mut breaks = positions(block, &[line_break]);
            let mut ends = breaks | positions(block, &[separator]);
            if separator == SPACES {
                // Only the first blank after a cell's text ends it.
                let blanks = positions(block, b" \t");
                let text = !(blanks | breaks);
                ends = breaks | blanks & (text << 1 | carry.is_text);
                carry.is_text = text >> 63;
            }
            let mut irregular = positions(block, &[b'"', 0, rules.odd_byte]);
            if irregular | carry.is_quoted | carry.is_closing_quote != 0 {
                let returns = positions(block, b"\r") & breaks >> 1;
                let quotes = positions(block, b"\"");
                irregular = positions(block, &[0, rules.odd_byte])
                    | carry.follow_quotes(quotes, breaks, returns, &mut ends, rules);
                breaks &= irregular.wrapping_sub(1) & !irregular;
            }
            carry.is_in_cell = !ends >> 63;
            *slot = ends.to_le_bytes();
            if lines.len() < count + 66 {
                lines.resize(2 * count + 66, LineStart::default());
            }
            write_lines(breaks, ends, next, &mut lines[count + 1..]);
            count += breaks.count_ones() as usize;
            if irregular != 0 {
                return count;
            }
            next.offset += 64;
            next.cells_before += ends.count_ones();
        }
    }
    count
}

impl Carry {
    /// Takes the quoted separators out of `ends`, and returns the bytes that make a line irregular.
    /// `returns` are the carriage returns just before a line break.
    #[inline(always)]
    fn follow_quotes(
        &mut self,
        quotes: u64,
        breaks: u64,
        returns: u64,
        ends: &mut u64,
        rules: ScanRules,
    ) -> u64 {
        // A byte is quoted if an odd number of quotes have come, up to and including it.
        let mut quoted = quotes ^ self.is_quoted;
        for shift in [1, 2, 4, 8, 16, 32] {
            quoted ^= quoted << shift;
        }
        *ends &= !quoted;
        let opening = quotes & quoted;
        let closing = quotes & !quoted;
        let after_closing = closing << 1 | self.is_closing_quote;
        let within_cell = !*ends << 1 | self.is_in_cell;
        let doubled = if rules.allows_doubled_quotes {
            opening & after_closing
        } else {
            0
        };
        self.is_quoted = quoted >> 63;
        self.is_closing_quote = closing >> 63;
        let misplaced = opening & within_cell | after_closing & !(*ends | returns);
        misplaced & !doubled | breaks & quoted
    }
}

/// Writes the start of the line after each break. `first` is where a line would start after a
/// break in the first byte, with the cells before that byte.
#[inline(always)]
fn write_lines(mut breaks: u64, ends: u64, first: LineStart, room: &mut [LineStart]) {
    // Writing a line that is not there is cheaper than a branch that cannot be foreseen.
    for slot in room {
        let through = breaks ^ breaks.wrapping_sub(1);
        *slot = LineStart {
            offset: first.offset + breaks.trailing_zeros(),
            cells_before: first.cells_before + (ends & through).count_ones(),
        };
        breaks &= breaks.wrapping_sub(1);
        if breaks == 0 {
            break;
        }
    }
}

/// Returns a bit for each place at which the block has one of these bytes.
#[inline(always)]
fn portable_positions(block: &[u8; 64], wanted: &[u8]) -> u64 {
    let mut mask = 0;
    for (lane, bytes) in block.as_chunks::<16>().0.iter().enumerate() {
        for &byte in wanted {
            let equal = u8x16::from_array(*bytes).simd_eq(u8x16::splat(byte));
            mask |= u64::from(equal.to_bitmask()) << (16 * lane);
        }
    }
    mask
}

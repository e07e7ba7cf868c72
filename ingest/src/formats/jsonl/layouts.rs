//! Reads a line by comparing all of it with an earlier one, from which only digits differ.
//!
//! A line's *layout* is its shape together with the place of each value. Loggers mostly print a
//! fixed number of decimals, so a log has few layouts. A hash of the line without its digits finds
//! the layout, and one pass of vector comparisons confirms it. Unlike a walk of the trie, neither
//! has to wait for one value's end before it can look at the next.

use wide::bytemuck::cast;
use wide::{u8x16, u32x4};

use crate::model::EventId;
use crate::parse::cells::Span;
use crate::parse::json::line::Leaf;

const LONGEST_LINE: usize = 1024;
/// The table starts afresh once its layouts cover this many bytes.
const MAX_BYTES: usize = 256 << 10;
const SLOT_BITS: u32 = 12;
/// Lines whose keys or event names differ only in digits have one hash. This many are told apart.
const LONGEST_CHAIN: usize = 16;
/// A failed look-up wastes about as much time as this many successful ones save.
const COST_OF_A_MISS: i32 = 2;
const MOST_CREDIT: i32 = 2000;
/// Once the credit is spent, this many lines are not looked up.
const PAUSE_LINES: u32 = 50_000;
const NONE: u32 = u32::MAX;

/// The layouts that have been met, by their hashes.
#[derive(Clone, Default)]
pub(super) struct Layouts {
    /// For each hash, the index of the latest layout that has it.
    slots: Vec<u32>,
    entries: Vec<Entry>,
    bytes: usize,
    /// How far misses have outweighed hits.
    debt: i32,
    paused_lines: u32,
}

/// What the lines of one layout have in common.
#[derive(Clone, Copy)]
pub(super) struct Layout {
    /// The line's length, without its break.
    pub length: u32,
    pub shape: u32,
    /// Where its leaves start among those that the shapes keep.
    pub first_leaf: u32,
    /// Its shape's time and event, which every line needs.
    pub time: Span,
    pub event: Option<EventId>,
}

/// A layout, and what its lines look like.
#[derive(Clone)]
struct Entry {
    layout: Layout,
    allowed: Box<[ByteRanges]>,
    /// The index of the layout that had the same hash before.
    earlier: u32,
}

/// The values that each of 16 bytes may have.
#[derive(Clone, Copy)]
struct ByteRanges {
    least: u8x16,
    span: u8x16,
}

/// The result of a look-up.
pub(super) enum Lookup {
    Known(Layout),
    /// The line's layout could be learnt under this hash.
    New(usize),
    NotTried,
}

/// Returns the slot for the line at the start of `bytes`, and the line's length.
#[inline(always)]
fn hash_line(bytes: &[u8]) -> Option<(usize, usize)> {
    const FIRST_BYTES: [u8; 32] = {
        let mut mask = [0; 32];
        mask.split_at_mut(16).0.copy_from_slice(&[0xff; 16]);
        mask
    };
    let (windows, _) = bytes[..bytes.len().min(LONGEST_LINE)].as_chunks::<16>();
    let mut sum = u32x4::ZERO;
    for (index, window) in windows.iter().enumerate() {
        let text = u8x16::from_array(*window);
        let values = text - u8x16::splat(b'0');
        let others = text & !values.min(u8x16::splat(9)).simd_eq(values);
        sum += sum << 3;
        let breaks = text.simd_eq(u8x16::splat(b'\n')).to_bitmask();
        if breaks == 0 {
            sum += cast::<_, u32x4>(others);
            continue;
        }
        let rest = breaks.trailing_zeros() as usize % 16;
        let in_line = u8x16::from_array(*FIRST_BYTES[16 - rest..].first_chunk()?);
        let [low, high]: [u64; 2] = cast(sum + cast::<_, u32x4>(others & in_line));
        // The multipliers are odd numbers with well-mixed bits.
        let mixed =
            low.wrapping_mul(0x9e37_79b9_7f4a_7c15) ^ high.wrapping_mul(0xc2b2_ae3d_27d4_eb4f);
        return Some(((mixed >> (64 - SLOT_BITS)) as usize, 16 * index + rest));
    }
    None
}

impl Entry {
    /// Returns true if the line at the start of `bytes` has this layout. Its break must lie within
    /// a whole window.
    #[inline(always)]
    fn fits(&self, bytes: &[u8]) -> bool {
        let (windows, _) = bytes.as_chunks::<16>();
        let mut excess = u8x16::ZERO;
        for (window, allowed) in windows.iter().zip(&self.allowed) {
            excess |= (u8x16::from_array(*window) - allowed.least).saturating_sub(allowed.span);
        }
        excess.simd_eq(u8x16::ZERO).all()
    }
}

impl Layouts {
    pub fn is_full(&self) -> bool {
        self.bytes > MAX_BYTES
    }

    pub fn clear(&mut self) {
        self.slots.clear();
        self.entries.clear();
        self.bytes = 0;
    }

    /// Looks up the line at the start of `bytes`.
    #[inline(always)]
    pub fn find(&mut self, bytes: &[u8]) -> Lookup {
        if self.paused_lines > 0 {
            self.paused_lines -= 1;
            return Lookup::NotTried;
        }
        let Some((slot, length)) = hash_line(bytes) else {
            self.count_miss();
            return Lookup::NotTried;
        };
        let mut index = self.slots.get(slot).copied().unwrap_or(NONE);
        let mut tried = 0;
        while let Some(entry) = self.entries.get(index as usize) {
            if entry.fits(bytes) {
                self.debt = (self.debt - 1).max(0);
                // With the measured length, the next line need not wait for this look-up.
                return Lookup::Known(Layout {
                    length: length as u32,
                    ..entry.layout
                });
            }
            index = entry.earlier;
            tried += 1;
        }
        self.count_miss();
        if tried < LONGEST_CHAIN {
            Lookup::New(slot)
        } else {
            Lookup::NotTried
        }
    }

    fn count_miss(&mut self) {
        self.debt += COST_OF_A_MISS;
        if self.debt > MOST_CREDIT {
            self.debt = 0;
            self.paused_lines = PAUSE_LINES;
        }
    }

    /// Adds the layout of a line, which has no line break. Any digit in one of its `leaves` may
    /// differ next time.
    #[inline(never)]
    pub fn learn(&mut self, slot: usize, line: &[u8], layout: Layout, leaves: &[Leaf]) {
        self.slots.resize(1 << SLOT_BITS, NONE);
        let mut least = [line, b"\n"].concat();
        let mut span = vec![0; least.len()];
        let padded = least.len().next_multiple_of(16);
        least.resize(padded, 0);
        span.resize(padded, u8::MAX);
        for at in leaves
            .iter()
            .flat_map(|leaf| leaf.start as usize..leaf.end as usize)
        {
            if line[at].is_ascii_digit() {
                least[at] = b'0';
                span[at] = 9;
            }
        }

        let windows = least.as_chunks().0.iter().zip(span.as_chunks().0);
        let allowed = windows.map(|(&least, &span)| ByteRanges {
            least: u8x16::from_array(least),
            span: u8x16::from_array(span),
        });
        self.bytes += padded;
        let earlier = std::mem::replace(&mut self.slots[slot], self.entries.len() as u32);
        self.entries.push(Entry {
            layout,
            allowed: allowed.collect(),
            earlier,
        });
    }
}

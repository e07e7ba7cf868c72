//! Reads a line by comparing the bytes between its values with those of an earlier line.
//!
//! Most lines of a log differ from an earlier one only in their values. `{"t":1.5,"mode":"on"}` has
//! the fixed parts `{"t":`, `,"mode":"` and `"}`, with a bare value and a text between them.
//!
//! The fixed parts of all known shapes form a trie. A node has up to 16 bytes, which one vector
//! comparison tests, and says what kind of value follows them. If they match, the walk skips that
//! value and goes to the node's `next`. If not, it tries the node's `alternative`, and gives up
//! when there is none. It never backtracks.
//!
//! A miss wastes time, so the trie keeps a credit that hits raise and misses lower. While that is
//! negative, lines go straight to the parser.

use multiversion::multiversion;
use wide::u8x16;

use super::layouts::{Layout, Layouts, Lookup};
use crate::model::{EventId, SignalId, Value};
use crate::parse::cells::Span;
use crate::parse::json::line::{Kind, Leaf, number_end};
use crate::parse::json::paths::PathId;

const MAX_NODES: usize = 1 << 14;
/// With more leaves than this, they and the layouts start afresh.
const MAX_LEAVES: usize = 1 << 15;
const MAX_ALTERNATIVES: usize = 64;
/// A longer stretch between two values is no key, but the unlisted part of an array.
const MAX_FIXED_BYTES: usize = 256;
/// The index that stands for no node. The root has it, as that follows no node and is no
/// alternative to one.
const NONE: u32 = 0;
/// A failed look-up wastes about as much time as this many successful ones save.
const COST_OF_A_MISS: i32 = 4;
const MOST_CREDIT: i32 = 1000;

/// What the values of a line are for, by their places among its leaves.
#[derive(Clone)]
pub(super) struct Shape {
    pub time: usize,
    pub event: Option<EventId>,
    pub wanted: Vec<(usize, SignalId)>,
    /// The wanted markers, which are the same in every such line.
    pub markers: Vec<(SignalId, Value)>,
}

/// A line whose shape is known.
#[derive(Clone, Copy, Default)]
pub(super) struct KnownLine {
    /// Its offset. Those of its leaves count from there.
    pub start: u32,
    pub shape: u32,
    first_leaf: u32,
    pub event: Option<EventId>,
}

/// What follows a node's bytes.
#[derive(Clone, Copy, PartialEq)]
enum NextPart {
    MoreBytes,
    Text(PathId),
    /// A number, `true` or `false`.
    Bare(PathId),
    /// The bytes end with the line break, and `next` is the shape's index.
    End,
}

/// Up to 16 bytes that are the same in every such line, and what follows them.
#[derive(Clone)]
struct Node {
    bytes: [u8; 16],
    /// A bit for each of the bytes that counts.
    mask: u16,
    length: u8,
    sequel: NextPart,
    /// The node to go on with after a match.
    next: u32,
    /// The node to try if this one does not match.
    alternative: u32,
}

/// A trie of shapes, in which lines that start alike share their first nodes. A record's name
/// counts among the fixed bytes.
#[derive(Clone)]
pub(super) struct Shapes {
    nodes: Vec<Node>,
    shapes: Vec<Shape>,
    layouts: Layouts,
    /// The values of each layout, and of the recent lines that had none.
    leaves: Vec<Leaf>,
    /// The balance of hits and misses. No line is looked up while it is negative, so that a log
    /// with no steady shape is hardly slowed.
    credit: i32,
}

impl Default for Shapes {
    fn default() -> Shapes {
        Shapes {
            nodes: Vec::new(),
            shapes: Vec::new(),
            layouts: Layouts::default(),
            leaves: Vec::new(),
            credit: MOST_CREDIT,
        }
    }
}

impl Shapes {
    #[inline(always)]
    pub fn of(&self, line: &KnownLine) -> &Shape {
        &self.shapes[line.shape as usize]
    }

    /// Returns one of a line's values, apart from the record's name, by its place.
    #[inline(always)]
    pub fn leaf(&self, line: &KnownLine, place: usize) -> &Leaf {
        &self.leaves[line.first_leaf as usize + place]
    }

    /// Replaces `lines` by those at the start of `bytes` that have a known shape, up to `most`,
    /// and `times` by where their times are. Returns where the next would start. `room` is scratch
    /// space.
    pub fn recognise(
        &mut self,
        bytes: &[u8],
        most: usize,
        lines: &mut Vec<KnownLine>,
        times: &mut Vec<Span>,
        room: &mut Vec<Leaf>,
    ) -> usize {
        #[multiversion(targets("x86_64+avx2+bmi1+bmi2"))]
        fn fill(
            shapes: &mut Shapes,
            bytes: &[u8],
            lines: &mut [KnownLine],
            times: &mut [Span],
            room: &mut Vec<Leaf>,
        ) -> (usize, usize) {
            let mut start = 0;
            for (count, (slot, time)) in lines.iter_mut().zip(times).enumerate() {
                let Some(line @ [_, ..]) = bytes.get(start..) else {
                    return (count, start);
                };
                let Some(layout) = shapes.layout_of(line, room) else {
                    return (count, start);
                };
                *slot = KnownLine {
                    start: start as u32,
                    shape: layout.shape,
                    first_leaf: layout.first_leaf,
                    event: layout.event,
                };
                *time = Span {
                    start: start as u32 + layout.time.start,
                    end: start as u32 + layout.time.end,
                };
                start += layout.length as usize + 1;
            }
            (lines.len(), start)
        }

        if self.leaves.len() > MAX_LEAVES || self.layouts.is_full() {
            self.leaves.clear();
            self.layouts.clear();
        }
        lines.resize(most, KnownLine::default());
        times.resize(most, Span::default());
        let (count, end) = fill(self, bytes, lines, times, room);
        times.truncate(count);
        lines.truncate(count);
        end
    }

    /// Returns the layout of the line at the start of `bytes`, if its shape is known.
    #[inline(always)]
    fn layout_of(&mut self, bytes: &[u8], room: &mut Vec<Leaf>) -> Option<Layout> {
        let slot = match self.layouts.find(bytes) {
            Lookup::Known(layout) => return Some(layout),
            Lookup::New(slot) => Some(slot),
            Lookup::NotTried => None,
        };
        let (shape, length) = self.try_to_follow(bytes, room)?;
        let Shape { time, event, .. } = self.shapes[shape as usize];
        let layout = Layout {
            time: Span {
                start: room[time].start,
                end: room[time].end,
            },
            event,
            length: length as u32,
            shape,
            first_leaf: self.leaves.len() as u32,
        };
        self.leaves.extend_from_slice(room);
        if let Some(slot) = slot {
            self.layouts.learn(slot, &bytes[..length], layout, room);
        }
        Some(layout)
    }

    /// Does what [`Shapes::follow`] does, while there is credit for it.
    #[inline(always)]
    fn try_to_follow(&mut self, bytes: &[u8], leaves: &mut Vec<Leaf>) -> Option<(u32, usize)> {
        let is_tried = self.credit >= 0;
        let found = if is_tried {
            self.follow(bytes, leaves)
        } else {
            None
        };
        let change = if is_tried && found.is_none() {
            -COST_OF_A_MISS
        } else {
            1
        };
        self.credit = (self.credit + change).min(MOST_CREDIT);
        found
    }

    /// Walks the trie along a line. Returns its shape's index and its length.
    #[inline(always)]
    fn follow(&self, bytes: &[u8], leaves: &mut Vec<Leaf>) -> Option<(u32, usize)> {
        leaves.clear();
        let mut node = self.nodes.first()?;
        let mut at = 0;
        loop {
            let start = at + usize::from(node.length);
            let equal = window(bytes, at)
                .simd_eq(u8x16::from_array(node.bytes))
                .to_bitmask() as u16;
            if !equal & node.mask == 0 {
                let leaf = match node.sequel {
                    NextPart::End => return Some((node.next, start - 1)),
                    NextPart::MoreBytes => {
                        node = &self.nodes[node.next as usize];
                        at = start;
                        continue;
                    }
                    NextPart::Text(path) => Some((path, (Kind::Text, text_end(bytes, start)))),
                    NextPart::Bare(path) => bare_end(bytes, start).map(|found| (path, found)),
                };
                if let Some((path, (kind, end))) = leaf {
                    leaves.push(Leaf {
                        path,
                        kind,
                        start: start as u32,
                        end: end as u32,
                    });
                    node = &self.nodes[node.next as usize];
                    at = end;
                    continue;
                }
            }
            if node.alternative == NONE {
                return None;
            }
            node = &self.nodes[node.alternative as usize];
        }
    }

    /// Returns true if the line that was last offered is worth learning.
    pub fn is_learning(&self) -> bool {
        (self.credit >= 0 || self.credit == -COST_OF_A_MISS) && self.nodes.len() < MAX_NODES
    }

    /// Adds a line's shape to the trie. `line` is valid JSON without its line break, and `values`
    /// are those of its leaves that may differ next time.
    pub fn learn(&mut self, line: &[u8], values: &[Leaf], shape: Shape) {
        let Some(mut chain) =
            chain_of(line, values).filter(|chain| self.nodes.len() + chain.len() <= MAX_NODES)
        else {
            return;
        };

        // Follow the nodes that the trie already has, and link the first new one as an alternative.
        let mut place = 0;
        let mut shared = 0;
        let mut alternatives = 0;
        let fresh = self.nodes.len() as u32;
        while let Some(known) = self.nodes.get_mut(place) {
            let new = &chain[shared];
            if (known.bytes, known.length, known.sequel) == (new.bytes, new.length, new.sequel) {
                if known.sequel == NextPart::End {
                    return;
                }
                place = known.next as usize;
                shared += 1;
                alternatives = 0;
            } else if known.alternative != NONE {
                place = known.alternative as usize;
                alternatives += 1;
            } else if alternatives < MAX_ALTERNATIVES {
                known.alternative = fresh;
                break;
            } else {
                return;
            }
        }

        for (node, next) in chain.drain(shared..).zip(fresh + 1..) {
            self.nodes.push(Node {
                next: if node.sequel == NextPart::End {
                    self.shapes.len() as u32
                } else {
                    next
                },
                ..node
            });
        }
        self.shapes.push(shape);
    }
}

/// Returns the unlinked nodes for a line, or `None` if one of its fixed parts is too long.
fn chain_of(line: &[u8], values: &[Leaf]) -> Option<Vec<Node>> {
    let mut chain = Vec::new();
    let mut add = |fixed: &[u8], sequel: NextPart| {
        if fixed.len() > MAX_FIXED_BYTES {
            return None;
        }
        for (index, part) in fixed.chunks(16).enumerate() {
            let sequel = if 16 * (index + 1) >= fixed.len() {
                sequel
            } else {
                NextPart::MoreBytes
            };
            let mut bytes = [0; 16];
            let mask = u16::MAX >> (16 - part.len());
            bytes[..part.len()].copy_from_slice(part);
            chain.push(Node {
                bytes,
                mask,
                length: part.len() as u8,
                sequel,
                next: NONE,
                alternative: NONE,
            });
        }
        Some(())
    };

    let mut at = 0;
    for leaf in values {
        let is_text = matches!(leaf.kind, Kind::Text | Kind::EscapedText);
        add(
            &line[at..leaf.start as usize],
            if is_text {
                NextPart::Text(leaf.path)
            } else {
                NextPart::Bare(leaf.path)
            },
        )?;
        at = leaf.end as usize;
    }
    add(&[&line[at..], b"\n"].concat(), NextPart::End)?;
    Some(chain)
}

/// Returns the 16 bytes from `at`. Any past the end are line breaks.
#[inline(always)]
fn window(bytes: &[u8], at: usize) -> u8x16 {
    #[cold]
    #[inline(never)]
    fn padded(bytes: &[u8], at: usize) -> [u8; 16] {
        let mut window = [b'\n'; 16];
        let rest = bytes.get(at..).unwrap_or_default();
        window[..rest.len()].copy_from_slice(rest);
        window
    }
    // No line is that long, and the sum then needs no test for overflow.
    let at = at as u32 as usize;
    match bytes
        .get(at..at + 16)
        .and_then(|window| window.first_chunk())
    {
        Some(&window) => u8x16::from_array(window),
        None => u8x16::from_array(padded(bytes, at)),
    }
}

/// Returns the offset of a text's closing quote. It also stops at an escape, or at a byte up to the
/// line feed. The quote that the next node wants is then missing, so the line does not match.
#[inline(always)]
fn text_end(bytes: &[u8], mut at: usize) -> usize {
    loop {
        let text = window(bytes, at);
        let is = |byte: u8| text.simd_eq(u8x16::splat(byte));
        let is_control = text.min(u8x16::splat(b'\n')).simd_eq(text);
        match (is(b'"') | is(b'\\') | is_control).to_bitmask() {
            0 => at += 16,
            stops => return at + stops.trailing_zeros() as usize,
        }
    }
}

/// Returns the type and the end of the number or boolean at `at`.
#[inline(always)]
fn bare_end(bytes: &[u8], at: usize) -> Option<(Kind, usize)> {
    let text = window(bytes, at);
    let is = |byte: u8| text.simd_eq(u8x16::splat(byte)).to_bitmask();
    let values = text - u8x16::splat(b'0');
    let digits = values.min(u8x16::splat(9)).simd_eq(values).to_bitmask();
    // Bit 0 is the first byte. Each of these has the one bit of the byte that ends a run of digits.
    let after = |run: u32| !run & (run + 1);
    let sign = is(b'-') & 1;
    let points = is(b'.');
    let point = after(digits | sign) & points;
    let end = after(digits | sign | point);
    let needs_a_digit = (sign + 1) | point << 1;
    let exponents = (text | u8x16::splat(0x20))
        .simd_eq(u8x16::splat(b'e'))
        .to_bitmask();
    let is_final = (exponents | 1 << 16) & end == 0;
    if digits & needs_a_digit == needs_a_digit && is_final {
        return Some((Kind::Number, at + end.trailing_zeros() as usize));
    }

    match bytes.get(at..)? {
        [b't', b'r', b'u', b'e', ..] => Some((Kind::True, at + 4)),
        [b'f', b'a', b'l', b's', b'e', ..] => Some((Kind::False, at + 5)),
        _ => Some((Kind::Number, number_end(bytes, at)?)),
    }
}

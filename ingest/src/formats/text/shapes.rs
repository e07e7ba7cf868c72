//! Remembers what the grammar made of a line, for later lines of the same shape.
//!
//! A regular expression cannot tell apart two bytes of one *class*, such as two digits where it has
//! only `\d`. A line's *shape* is the class of each of its bytes. So all lines of one shape match
//! the same expressions, with their groups in the same places. A log has few shapes, since its
//! lines are a few messages with different numbers, and looking one up is far quicker than
//! matching.

use foldhash::HashMap;
use multiversion::multiversion;
use multiversion::target::match_target;
use regex_automata::nfa::thompson::{self, NFA, WhichCaptures};
use regex_automata::util::syntax;

/// The cache starts afresh once its shapes have this many bytes.
const MAX_BYTES: usize = 2 << 20;
/// A longer line is hardly ever repeated.
const LONGEST_LINE: usize = 1024;

/// A value for each shape of line that has been met.
pub(super) struct Shapes<T> {
    /// The class of each byte.
    classes: [u8; 256],
    indices: HashMap<Box<[u8]>, usize>,
    values: Vec<T>,
    bytes: usize,
    /// The shape of the latest line.
    shape: Vec<u8>,
}

impl<T> Shapes<T> {
    /// Starts a cache for what these expressions, and nothing else, make of a line.
    pub fn new(expressions: &[&str]) -> Shapes<T> {
        let automaton = NFA::compiler()
            .syntax(syntax::Config::new().unicode(false).utf8(false))
            .configure(
                thompson::Config::new()
                    .utf8(false)
                    .which_captures(WhichCaptures::None),
            )
            .build_many(expressions);
        // Whether a character beyond ASCII is a letter depends on more than its bytes' classes.
        let class_of = |byte: u8| match &automaton {
            Ok(automaton) if byte.is_ascii() => automaton.byte_classes().get(byte),
            _ => byte,
        };
        Shapes {
            classes: std::array::from_fn(|byte| class_of(byte as u8)),
            indices: HashMap::default(),
            values: Vec::new(),
            bytes: 0,
            shape: Vec::new(),
        }
    }

    /// Returns the value for the line's shape. `work_out` gives it if the shape is new.
    #[inline]
    pub fn get(&mut self, line: &[u8], work_out: impl FnOnce() -> T) -> &T {
        self.shape.resize(line.len(), 0);
        classify(line, &self.classes, &mut self.shape);
        if let Some(&index) = self.indices.get(&*self.shape) {
            return &self.values[index];
        }

        if self.bytes > MAX_BYTES {
            self.indices.clear();
            self.values.clear();
            self.bytes = 0;
        }
        self.bytes += line.len().min(LONGEST_LINE) + size_of::<T>();
        if line.len() <= LONGEST_LINE {
            self.indices
                .insert(self.shape[..].into(), self.values.len());
        }
        self.values.push_mut(work_out())
    }
}

/// Writes the class of each byte.
#[multiversion(targets("x86_64+avx2"))]
fn classify(line: &[u8], classes: &[u8; 256], shape: &mut [u8]) {
    match_target! {
        "x86_64+avx2" => if line.len() >= 32 {
            use std::arch::x86_64::*;
            use wide::bytemuck::cast;
            // A shuffle looks up 16 bytes' classes, and gives 0 for an index with its top bit set.
            let tables = &classes.as_chunks::<16>().0[..8];
            for start in (0..line.len()).step_by(32) {
                let start = start.min(line.len() - 32);
                let text: __m256i = cast(line[start..].as_chunks::<32>().0[0]);
                let beyond_ascii = _mm256_cmpgt_epi8(_mm256_setzero_si256(), text);
                let mut found = _mm256_and_si256(text, beyond_ascii);
                for (&table, first) in tables.iter().zip((0..128).step_by(16)) {
                    let place = _mm256_xor_si256(text, _mm256_set1_epi8(first as i8));
                    let index = _mm256_adds_epu8(place, _mm256_set1_epi8(0x70));
                    let table = _mm256_broadcastsi128_si256(cast(table));
                    found = _mm256_or_si256(found, _mm256_shuffle_epi8(table, index));
                }
                shape[start..][..32].copy_from_slice(&cast::<_, [u8; 32]>(found));
            }
            return;
        },
        _ => {}
    }
    for (class, &byte) in shape.iter_mut().zip(line) {
        *class = classes[usize::from(byte)];
    }
}

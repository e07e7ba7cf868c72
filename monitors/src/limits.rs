//! Limits on the size of the rules and of the engine's state. The manual lists these figures.

use invigil_ingest::Time;
use serde::{Deserialize, Serialize};

/// How deep parentheses, calls and prefix operators may nest. This keeps the parser's stack small.
pub(crate) const MAX_NESTING: u32 = 100;
/// How deep a formula may be, once names are replaced by their definitions.
pub(crate) const MAX_DEPTH: u32 = 500;
/// How many expressions may be resolved, once functions, templates and loops are expanded.
pub(crate) const MAX_EXPANSION: usize = 2_000_000;
/// How many operators one filter may have, or one expression that reads the clock or a bound name.
pub(crate) const MAX_TERM_SIZE: u32 = 100_000;
pub(crate) const MAX_CHECKS: usize = 100_000;
/// How many `signal` lines may describe a pattern or an event. Each is tried on every signal.
pub(crate) const MAX_PATTERNS: usize = 10_000;
pub(crate) const MAX_FILES: usize = 1000;
/// The greatest size of all the rules files together.
pub(crate) const MAX_RULES_BYTES: usize = 16 << 20;
/// The longest duration. With [`MAX_RUN_LENGTH`], it keeps the sum of an instant and a duration
/// from overflowing.
pub(crate) const MAX_DURATION: Time = 20_000 * 86_400 * 1_000_000_000;
pub(crate) const MAX_RUN_LENGTH: Time = 1 << 62;
/// How many failures, and how many doubts, a check describes for a report.
pub(crate) const DESCRIBED: usize = 5;
/// How many failures a check describes for a store.
pub const MAX_FAILURES: usize = 1000;
/// How many intervals of a scope a check lists. Later ones still count.
pub(crate) const LISTED_INTERVALS: usize = 1000;
/// How many different values a window may hold before a percentile rounds them.
pub(crate) const EXACT_PERCENTILE_VALUES: usize = 1 << 16;

/// The limits on a monitor's state. Tests lower them.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct StateLimits {
    /// How many intervals one operator may hold while it waits for a window to close.
    pub intervals: usize,
    /// How many open instances one step may have, and how many records or keys one check may hold.
    pub entries: usize,
    /// How many values one `per` key may have.
    pub keys: usize,
    /// How many failures of one check are described.
    pub failures: usize,
}

impl Default for StateLimits {
    fn default() -> StateLimits {
        StateLimits {
            intervals: 30_000_000,
            entries: 4_000_000,
            keys: 200_000,
            failures: DESCRIBED,
        }
    }
}

/// How many outages of one signal are kept to explain doubts with.
pub(crate) const DESCRIBED_OUTAGES: usize = 1000;
/// How many different samples of a signal at one instant are each judged. With more, the instant
/// cannot pass.
pub(crate) const MAX_TIED_SAMPLES: usize = 1 << 16;
/// How many loops over arrays may stand inside one another.
pub(crate) const MAX_CURSORS: u8 = 16;
/// How many elements an array may lack in one record. With more, the whole array is unknown there.
pub(crate) const MAX_MISSING_ELEMENTS: usize = 4096;
/// For how many times its `within` a step that has missed its deadline is followed, to learn how
/// late it is.
pub(crate) const OVERDUE_LIMITS: Time = 10;

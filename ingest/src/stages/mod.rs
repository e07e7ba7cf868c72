//! Sources that wrap other sources.

mod adjust;
mod chain;
mod merge;
mod overlap;
mod trim;

pub(crate) use adjust::Adjuster;
pub use adjust::{Adjusted, Adjustments, Derived};
pub use chain::Chain;
pub use merge::Merge;
pub use trim::{Bound, Trimmed};

//! Sources that wrap other sources.

mod adjust;
mod chain;
mod merge;
mod overlap;
mod trim;

pub use adjust::{Adjusted, Adjuster, Adjustments, Derived};
pub use chain::Chain;
pub use merge::Merge;
pub use trim::{Bound, Trimmed};

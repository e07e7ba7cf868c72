//! Sources that wrap other sources.
//!
//! From the inside out, [`Chain`] joins the files of one recording, [`Adjusted`] applies one
//! input's offset and renames, [`Merge`] joins inputs by time, and [`Trimmed`] applies `--from` and
//! `--to`.

mod adjust;
mod chain;
mod merge;
mod overlap;
mod trim;
mod unknowns;

pub use adjust::{Adjusted, Adjuster, Adjustments, Derived};
pub use chain::Chain;
pub use merge::Merge;
pub use trim::{Bound, Trimmed};

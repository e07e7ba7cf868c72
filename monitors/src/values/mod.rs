//! What the language's operators make of single values. Constant folding, the linter and the engine
//! all use this, so they cannot disagree.
//!
//! - [`robustness`] is a condition's truth with its margin.
//! - [`arithmetic`] and [`mapping`] evaluate the operators and functions.
//! - [`key`] hashes values, for `per` and for joins.
//! - [`mod@unit`] has the units of measurement.

pub(crate) mod arithmetic;
pub(crate) mod key;
pub(crate) mod mapping;
pub(crate) mod robustness;
pub(crate) mod unit;
mod unit_spellings;

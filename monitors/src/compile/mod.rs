//! Turns a [`Model`] into a [`Monitor`] that has read nothing yet.
//!
//! Checks are grouped by their `per` key, and each group gets one graph of operators.
//!
//! - [`checks`] assembles the monitor. [`forms`], [`scopes`] and [`steps`] build what reads the
//!   graph for each check, and [`input`] builds the stage before the graph.
//! - [`graph`] turns formulas into operators, with [`windows`], [`aggregates`], [`crossings`] and
//!   [`moving_margins`].
//! - [`terms`] compiles what is evaluated for each record or instance, by [`lowering`], and
//!   [`alternatives`] finds how to index instances. [`shown`] chooses what findings record.
//! - [`start_up`], [`ties`] and [`forgiveness`] keep doubtful data out of a pass.
//! - [`taps`] builds the tracer's monitor from the same parts.

mod aggregates;
mod alternatives;
mod checks;
mod crossings;
mod forgiveness;
mod forms;
mod graph;
mod input;
pub(crate) mod lowering;
mod moving_margins;
mod scopes;
mod shown;
mod start_up;
mod steps;
pub(crate) mod taps;
mod terms;
mod ties;
mod windows;

pub(crate) use checks::{CheckPosition, compile, compile_checks};

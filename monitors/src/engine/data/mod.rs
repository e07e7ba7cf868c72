//! The containers that the rest of the engine is built from.
//!
//! A `trace` is a value over time, and a `series` is a trace of any of the language's values. A
//! `backlog` holds either until other operands catch up. A `term` is an expression that is
//! evaluated at one instant, and not over a trace.

pub(crate) mod backlog;
mod elementwise;
pub(crate) mod error;
pub(crate) mod float_order;
pub(crate) mod list_term;
pub(crate) mod series;
pub(crate) mod specialised;
pub(crate) mod term;
pub(crate) mod time_span;
pub(crate) mod trace;

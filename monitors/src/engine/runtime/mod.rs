//! Drives the checks over a run.
//!
//! The `monitor` takes batches, and feeds them to a `substream` for the checks without `per`. For
//! the others, `keyed` has a substream for each key. `key_layout` says which columns those read,
//! and `pending` holds their records until a step is worth its cost. `elements` first makes a
//! record of each element, where the key is an element's field.

mod elements;
pub(crate) mod key_layout;
pub(crate) mod keyed;
pub(crate) mod monitor;
pub(crate) mod pending;
pub(crate) mod substream;

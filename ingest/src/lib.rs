//! Turns the bytes of a log into batches of columns. Knows nothing of rules or verdicts.
//!
//! A [`Decoder`] does no I/O: it is handed bytes, cut anywhere, and fills a [`Batch`] with the signals that its
//! [`Catalog`] asks for. A [`Reader`] drives one from a file or a pipe, and [`Merge`] joins several by time.

mod batch;
mod catalog;
mod clock;
mod csv;
mod decoder;
mod jsonl;
mod merge;
mod number;
mod problem;
mod source;
mod summary;
mod time;
mod value;

pub use batch::{Batch, Column, Event, Gap, Values};
pub use catalog::{Catalog, EventId, SignalId, nearest_name};
pub use decoder::{Decoder, Format, InputOptions};
pub use merge::Merge;
pub use number::parse_number;
pub use problem::Problem;
pub use source::{Reader, Source};
pub use summary::{EventSummary, SignalSummary, Summariser, Summary};
pub use time::{Time, TimeUnit, format_duration, format_time, parse_decimal_time};
pub use value::Value;

//! The data model, which the rest of this crate and the other crates share.
//!
//! A [`Source`] or a [`Decoder`] fills a [`Batch`] with records. Each has a [`Time`], and gives
//! [`Value`]s to the signals that the [`Catalog`] has named. A [`Description`] is what a log says
//! about itself, and `reserved` has the field names that carry such things. `decimal` is the fast
//! path by which times and numbers are read.
//!
//! A fault in an input is a [`InputError`], and a mistake in a text that a user wrote is a
//! [`Diagnostic`].

pub(crate) mod batch;
pub(crate) mod catalog;
pub(crate) mod decimal;
pub(crate) mod decoder;
pub(crate) mod description;
pub(crate) mod diagnostic;
pub(crate) mod error;
pub(crate) mod reserved;
mod slices;
pub(crate) mod source;
pub(crate) mod time;
pub(crate) mod value;

pub use batch::{Batch, ClockGuess, Column, Event, Gap, Values};
pub use catalog::{
    ABSENT_MARKER, Catalog, Composite, EventId, LENGTH_MARKER, Member, NameIndex, NamePattern,
    PUBLISH_TIME_MARKER, SignalId, UNKNOWN_MARKER,
};
pub use decoder::Decoder;
pub use description::{Description, fits_pattern};
pub use diagnostic::{Diagnostic, SourceFile, Span};
pub use error::{DoubtScope, InputError, line_at};
pub use reserved::{LABEL_SUFFIX, LOG_FIELD};
pub use source::{Source, read_to_end};
pub use time::{
    Time, TimeUnit, at_speed, format_duration, format_seconds, format_time, parse_decimal_time,
    parse_duration,
};
pub use value::Value;

//! Turns the bytes of a log into batches of columns. Knows nothing of rules or verdicts.
//!
//! A [`Decoder`] does no I/O: it is handed bytes, cut anywhere, and fills a [`Batch`] with the
//! signals that its [`Catalog`] asks for. [`open`] drives one from a file or a pipe, and gives a
//! [`Source`]. Sources can be wrapped in [`Chain`], [`Adjusted`], [`Merge`] and [`Trimmed`].
//! [`FollowedSource`] reads a log as it is written, and [`bus`] carries runs between processes.
//!
//! A module imports only from those above it in this table.
//!
//! | Module | What it has |
//! |---|---|
//! | `wording` | Counts, lists and suggested spellings for messages |
//! | `model` | Times, values, batches, the catalog of names, and errors |
//! | `parse` | Readers of bytes, numbers, JSON and clocks, and the options for reading |
//! | `order` | The sorting of records that were written out of time order |
//! | `payload` | ROS, IDL, protobuf, JSON and CAN messages, whatever carries them |
//! | `formats` | The registry of formats, and a folder for each |
//! | `io` | Opening and following inputs, and decoding them in parallel |
//! | `transform` | Sources that wrap other sources |
//! | `export` | Writers of JSON Lines, CSV and Parquet |
//! | `bus` | Runs as messages, on Kafka or within the process |
//! | `downsample`, `summary` | A long run made small enough to draw, or to list |
//!
//! Nothing in it is a promise. Programs use `invigil-core`.

#![doc(hidden)]

pub mod bus;
pub mod downsample;
mod export;
mod formats;
mod io;
mod model;
mod order;
mod parse;
mod payload;
mod summary;
mod transform;
mod wording;

pub use export::{CsvLayout, DescriptionWriter, Spool, csv_text, plain_field, write_json_lines};
#[cfg(feature = "parquet")]
pub use export::{RunTable, TablePurpose, TypedCells, TypedValues};
pub use formats::ccsds as xtce;
pub use formats::{
    Argument, ArgumentValue, Field, FieldKind, Preset, ProgressCallback, Request, RowBlock,
    SeekableFile, Sequence, Step, StepKind, Storage, Table, TableSource, file_stem, has_log_name,
    is_text, positional_arguments, without_compression, write_sasf, write_seq_json,
};
pub use io::{Bookmark, FileOptions, FollowedSource, Start, StopConditions, open, open_file};
pub use model::{
    ABSENT_MARKER, Batch, Catalog, ClockGuess, Column, Composite, Decoder, Description, Diagnostic,
    DoubtScope, Event, EventId, Gap, InputError, LABEL_SUFFIX, LENGTH_MARKER, LOG_FIELD, Member,
    NameIndex, NamePattern, PUBLISH_TIME_MARKER, SignalId, Source, SourceFile, Span, Time,
    TimeUnit, Value, Values, at_speed, fits_pattern, format_duration, format_seconds, format_time,
    line_at, parse_decimal_time, parse_duration, read_to_end,
};
pub use parse::{
    ArgumentNames, DateOrder, DecimalMark, Format, InputOptions, NamedRecords, Pattern, SideFile,
    SideFileKind, TimeFormat, Wrap, Zone, parse_full_date, parse_hexadecimal, parse_number,
    parse_spelt_number, to_digits,
};
pub use summary::{EventSummary, SignalSummary, Summariser, Summary};
pub use transform::{Adjusted, Adjuster, Adjustments, Bound, Chain, Derived, Merge, Trimmed};
pub use wording::{
    and_more, counted, did_you_mean, first_and_more, is_in_namespace, is_near_miss, is_respelling,
    list_names, nearest_name,
};

//! The log formats.
//!
//! `registry` has one table with a row for each format. `detect` reads that table to choose an
//! input's format, and `names` to answer questions about file names and to list the formats.
//!
//! Each folder reads one format, or a family of them. `json` reads any layout of JSON by way of
//! `jsonl`, and `table` serves every format that is stored by column.
//!
//! To add a format, give it a folder and a row. It opens either as a stream, by a
//! [`Decoder`](crate::model::Decoder) that does no I/O, or as a [`SeekableFile`].

mod detect;
mod names;
mod registry;
mod seekable;

mod bag;
mod can;
pub mod ccsds;
pub(crate) mod csv;
mod dataflash;
#[cfg(feature = "sqlite")]
mod db3;
mod json;
pub(crate) mod jsonl;
mod mat;
mod mcap;
mod mdf;
#[cfg(feature = "parquet")]
pub(crate) mod parquet;
mod sequence;
mod table;
mod tdms;
mod text;
mod tlog;
mod ulog;
#[cfg(feature = "excel")]
mod xlsx;

pub use detect::is_text;
pub(crate) use detect::{Detected, binary_stream_magics, detect};
pub use names::{file_stem, has_log_name, without_compression};
pub(crate) use registry::SeekableFormat;
pub use seekable::{ProgressCallback, SeekableFile};
pub use sequence::{
    Argument, ArgumentValue, Sequence, Step, StepKind, positional_arguments, write_sasf,
    write_seq_json,
};
pub use table::{Field, FieldKind, Request, RowBlock, Storage, Table, TableSource};
pub use text::Preset;

//! Writes a run in another format: whole, or only the commands that it sent.

mod formatter;
mod log;
#[cfg(feature = "parquet")]
mod parquet;
pub mod sequence;

pub use log::{Exported, export, write_csv, write_jsonl};
#[cfg(feature = "parquet")]
pub use parquet::{read_table, write_parquet};

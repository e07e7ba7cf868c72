//! Writes batches as JSON Lines, CSV or Parquet that read back as the same run.
//!
//! `lines` turns a batch's columns back into records, which `jsonl` and `csv` each write in their
//! own way. `table` gathers a run into typed columns, for Parquet and for SQL. `describer` works
//! out the metadata that goes with them.

mod csv;
mod csv_cell;
mod describer;
mod jsonl;
mod lines;
mod number;
mod spool;
#[cfg(feature = "parquet")]
mod table;

pub use csv::CsvLayout;
pub use csv_cell::csv_text;
pub use describer::DescriptionWriter;
pub(crate) use jsonl::each_json_record;
pub use jsonl::write_json_lines;
pub use lines::plain_field;
pub use spool::Spool;
#[cfg(feature = "parquet")]
pub use table::{RunTable, TablePurpose, TypedCells, TypedValues};

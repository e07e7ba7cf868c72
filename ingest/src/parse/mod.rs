//! The parsing that several formats share.
//!
//! | Module | What it reads |
//! |---|---|
//! | `bytes`, `bits` | Binary numbers and lengths |
//! | `number`, `utf8` | Numbers that are written as text, and texts |
//! | `cells` | A column of such numbers at once |
//! | `timestamp` | One date or time, in any of its spellings |
//! | `clock` | Which field is the time, and each record's time |
//! | `name_columns` | Which columns of a table name its events or its signals |
//! | `name_cache` | Names and words that have come before |
//! | `named_records` | Records that a program gives by name |
//! | `json` | One JSON object |
//! | `pattern` | A line, by a regular expression |
//!
//! `options` and `side_file` have what the user has said about all this, and `damage` the errors that they share.

pub(crate) mod bits;
pub(crate) mod bytes;
pub(crate) mod cells;
pub(crate) mod clock;
pub(crate) mod damage;
pub(crate) mod json;
pub(crate) mod name_cache;
pub(crate) mod name_columns;
mod named_records;
pub(crate) mod number;
pub(crate) mod options;
pub(crate) mod pattern;
mod side_file;
pub(crate) mod timestamp;
pub(crate) mod utf8;

pub use clock::parse_full_date;
pub use named_records::NamedRecords;
pub use number::{parse_hexadecimal, parse_number, parse_spelt_number, to_digits};
pub use options::{ArgumentNames, DateOrder, DecimalMark, Format, InputOptions};
pub use pattern::Pattern;
pub use side_file::{SideFile, SideFileKind};
pub use timestamp::{TimeFormat, Wrap, Zone};

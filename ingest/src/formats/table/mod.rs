//! Records from a table that is stored by column, such as a Parquet file.
//!
//! A format implements [`Table`], which gives the wanted columns a [`RowBlock`] at a time.
//! [`TableSource`] turns row blocks into batches. `roles` tells it which columns hold the times and
//! the events, `rows` reads those to make a record of each row, and `samples` moves the values of
//! the other columns to their signals.

mod cells;
mod roles;
mod rows;
mod samples;
mod source;

pub use source::TableSource;

use crate::model::{Column, InputError, Value};

/// A column, or a member of a column of structs, named `column.member`.
#[derive(Clone, Debug)]
pub struct Field {
    pub name: String,
    pub kind: FieldKind,
}

/// As much of a field's type as is needed to give it a role.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FieldKind {
    /// A single value of any other type, such as text.
    Plain,
    /// An integer or a float.
    Number,
    Timestamp,
    Duration,
    /// A list, whose elements come as columns named `name[0]` and so on.
    List,
    /// A type that the table cannot give.
    Unreadable,
}

impl Field {
    /// Returns true if the field comes as one column, under its own name.
    fn is_single(&self) -> bool {
        !matches!(self.kind, FieldKind::List | FieldKind::Unreadable)
    }
}

/// What is worth reading of a table. It stays the same from one read to the next.
pub struct Request {
    /// Whether each of the table's fields is to be read.
    pub is_wanted: Vec<bool>,
    /// The field whose timestamps or durations are to come as whole nanoseconds. Those of any other
    /// come as seconds.
    pub time: Option<String>,
    /// The highest index that is wanted of any list.
    pub last_element: usize,
}

/// A *row block*: consecutive rows of a table, as named columns. A null has no sample.
#[derive(Default)]
pub struct RowBlock {
    pub rows: u32,
    pub columns: Vec<(String, Column)>,
}

/// A file that is read by column.
pub trait Table {
    /// Lists the fields in the order that a [`Request`] refers to.
    fn fields(&self) -> &[Field];

    /// Reads the next rows. Returns `None` after the last row.
    fn read(&mut self, request: &Request) -> Result<Option<RowBlock>, InputError>;
}

/// The type of a column that is written. A field with values of several types has a column for
/// each, and the names of all but one start with the type's prefix.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Storage {
    Integer,
    Unsigned,
    Float,
    Bool,
    Text,
}

impl Storage {
    pub const ALL: [Storage; 5] = [
        Storage::Integer,
        Storage::Unsigned,
        Storage::Float,
        Storage::Bool,
        Storage::Text,
    ];

    /// Returns what starts the name of a field's further column of this type.
    pub fn prefix(self) -> &'static str {
        match self {
            Storage::Integer => "$integer.",
            Storage::Unsigned => "$unsigned.",
            Storage::Float => "$float.",
            Storage::Bool => "$bool.",
            Storage::Text => "$text.",
        }
    }

    /// Returns the integer as which a float is stored, if it is one beyond doubt.
    #[inline(always)]
    pub(crate) fn integer_in(number: f64) -> Option<i64> {
        // Comparing the bits tells -0 from 0.
        let integer = number as i64;
        let is_same = (integer as f64).to_bits() == number.to_bits();
        (is_same && number.abs() <= Value::EXACT_LIMIT).then_some(integer)
    }

    /// Returns the first type that holds the value exactly.
    pub fn of(value: &Value) -> Storage {
        match (value, value.to_integer()) {
            (Value::Bool(_), _) => Storage::Bool,
            (Value::Text(_), _) => Storage::Text,
            (&Value::Number(number), _) if Storage::integer_in(number).is_none() => Storage::Float,
            (_, Some(integer)) if i64::try_from(integer).is_ok() => Storage::Integer,
            (_, Some(0..)) => Storage::Unsigned,
            _ => Storage::Float,
        }
    }
}

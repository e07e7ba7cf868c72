//! Which of a file's numbers are which signal, and at what times.

use super::variable::{Encoding, Place};
use crate::model::{Description, InputError, TimeUnit, Value};

/// The most bytes in one row, which is read whole.
const MAX_ROW_BYTES: u64 = 16 << 20;

/// Rows of numbers that lie one after another. A vector is a strip that is one number wide.
#[derive(Clone)]
pub(super) struct Strip {
    pub place: Place,
    pub encoding: Encoding,
    /// The number of values in a row.
    pub width: usize,
}

/// A signal, which is at one index in each row of a strip.
#[derive(Clone)]
pub(super) struct Series {
    pub name: String,
    pub strip: Strip,
    pub index: usize,
    pub is_negated: bool,
}

/// A signal that holds throughout.
pub(super) struct Constant {
    pub name: String,
    pub value: Value,
}

/// Signals that share their times.
#[derive(Default)]
pub(super) struct Group {
    pub rows: u64,
    /// This is `None` if the user has given a period.
    pub time: Option<Series>,
    /// The unit of the times, if the file or the user states it.
    pub time_unit: Option<TimeUnit>,
    pub series: Vec<Series>,
    /// The samples that constants have in the last row.
    pub closing: Vec<Constant>,
}

/// A variable that gives no signal.
pub(super) struct LeftOut {
    pub name: String,
    pub note: InputError,
}

#[derive(Default)]
pub(super) struct Plan {
    pub groups: Vec<Group>,
    pub constants: Vec<Constant>,
    pub description: Description,
    pub left_out: Vec<LeftOut>,
    pub notes: Vec<InputError>,
    /// The loss, if the end of the file or of the run is missing.
    pub cut: Option<InputError>,
}

impl Strip {
    pub fn row_bytes(&self) -> u64 {
        self.width as u64 * self.encoding.size()
    }
}

/// A matrix with a row for each time and a column for each signal, in either order of storage.
pub(super) struct Block {
    pub place: Place,
    pub encoding: Encoding,
    pub rows: u64,
    pub columns: u64,
    /// Whether the values of one time lie together, and not those of one signal.
    pub is_by_row: bool,
}

impl Block {
    /// Returns one of its columns as a signal.
    pub fn series(&self, name: String, column: u64) -> Result<Series, InputError> {
        let size = self.encoding.size();
        if self.is_by_row && self.columns > MAX_ROW_BYTES / size {
            let message = format!(
                "the values of one time take over {} MiB",
                MAX_ROW_BYTES >> 20
            );
            return Err(InputError::new(message, "save only the signals to check"));
        }
        let (skipped, width, index) = if self.is_by_row {
            (0, self.columns, column)
        } else {
            (column.saturating_mul(self.rows).saturating_mul(size), 1, 0)
        };
        Ok(Series {
            name,
            strip: Strip {
                place: self.place.after(skipped),
                encoding: self.encoding,
                width: width as usize,
            },
            index: index as usize,
            is_negated: false,
        })
    }
}

/// Returns a value with the other sign. A zero stays positive, as it would be if it were stored.
pub(super) fn negated(value: &Value) -> Value {
    Value::Number(0.0 - value.to_f64().unwrap_or(Value::UNKNOWN_NUMBER))
}

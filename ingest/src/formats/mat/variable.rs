//! What a file holds, in either version, and how its numbers are stored.

use std::ops::Range;

use encoding_rs::WINDOWS_1252;

use super::cursor::{Cursor, Storage};
use crate::model::{InputError, Value, Values};
use crate::parse::bytes::Primitive;

/// The limit on a file's variables and members of structs, and on the signals that they make.
pub(super) const MAX_VARIABLES: usize = 200_000;
/// A longer text is left out.
pub(super) const MAX_TEXT_BYTES: u64 = 4096;

/// How numbers are stored. MATLAB stores doubles in a smaller type if that loses nothing.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Encoding {
    pub primitive: Primitive,
    pub is_big_endian: bool,
    pub is_logical: bool,
}

/// Where some bytes start.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Place {
    /// The stretch of the file that has them, if they are compressed.
    pub compressed: Option<Range<u64>>,
    /// Their offset in the file, or else in what that stretch holds.
    pub offset: u64,
}

/// An array of real numbers, in which the first index changes fastest.
#[derive(Clone)]
pub(super) struct Array {
    pub place: Place,
    pub encoding: Encoding,
    pub dimensions: Vec<u64>,
}

pub(super) enum Content {
    /// A single number, or a line of text.
    Constant(Value),
    /// Several numbers, which have not been read.
    Array(Array),
    Refused(Refusal),
}

/// Why a variable is not read.
#[derive(Clone)]
pub(super) struct Refusal {
    /// What it is, such as `a cell array`.
    pub kind: String,
    pub remedy: &'static str,
}

/// A variable that is no struct, or such a member of one.
pub(super) struct Variable {
    /// Its whole name, such as `run.signals[1].values`.
    pub name: String,
    pub content: Content,
}

#[derive(Default)]
pub(super) struct Listing {
    pub variables: Vec<Variable>,
    /// The loss, if the end of the file is missing.
    pub cut: Option<InputError>,
}

impl Encoding {
    pub fn size(self) -> u64 {
        self.primitive.size() as u64
    }

    /// Decodes the value at the start of `bytes`.
    pub fn value(self, bytes: &[u8]) -> Value {
        let value = (self.primitive).read(&bytes[..self.primitive.size()], self.is_big_endian);
        if self.is_logical {
            Value::Bool(value != Value::Number(0.0))
        } else {
            value
        }
    }

    /// Decodes the value at one index in each row of `width` values.
    pub fn column(self, rows: &[u8], width: usize, index: usize) -> Values {
        let size = self.primitive.size();
        let rows = rows.chunks_exact(width * size);
        let cells = rows.map(|row| &row[index * size..]);
        match (self.primitive, self.is_big_endian || self.is_logical) {
            (Primitive::Float(8), false) => numbers(cells, f64::from_le_bytes),
            (Primitive::Float(4), false) => numbers(cells, f32::from_le_bytes),
            (Primitive::Signed(4), false) => numbers(cells, i32::from_le_bytes),
            (Primitive::Signed(2), false) => numbers(cells, i16::from_le_bytes),
            (Primitive::Unsigned(2), false) => numbers(cells, u16::from_le_bytes),
            (Primitive::Unsigned(1), false) => numbers(cells, u8::from_le_bytes),
            _ => {
                let mut values = Values::default();
                for cell in cells {
                    values.push(self.value(cell));
                }
                values
            }
        }
    }

    /// Decodes characters that are stored as numbers.
    pub fn text(self, bytes: &[u8]) -> String {
        if self.size() == 1 {
            return text_of_bytes(bytes);
        }
        let cells = bytes.chunks_exact(self.primitive.size());
        let codes = cells.map(|cell| self.value(cell).to_f64().unwrap_or(0.0));
        if self.size() == 2 {
            return String::from_utf16_lossy(&codes.map(|code| code as u16).collect::<Vec<_>>());
        }
        let letters = codes.map(|code| char::from_u32(code as u32));
        letters
            .map(|letter| letter.unwrap_or(char::REPLACEMENT_CHARACTER))
            .collect()
    }
}

#[inline]
fn numbers<'a, const SIZE: usize, Number: Into<f64>>(
    cells: impl Iterator<Item = &'a [u8]>,
    decode: impl Fn([u8; SIZE]) -> Number,
) -> Values {
    let number = |cell: &[u8]| {
        cell.first_chunk()
            .map_or(f64::NAN, |cell| decode(*cell).into())
    };
    Values::Numbers(cells.map(number).collect())
}

/// Decodes UTF-8, or else Latin-1, without the padding at its end.
pub(super) fn text_of_bytes(bytes: &[u8]) -> String {
    let text = match str::from_utf8(bytes) {
        Ok(text) => text.into(),
        Err(_) => WINDOWS_1252.decode_without_bom_handling(bytes).0,
    };
    text.trim_end_matches(['\0', ' ']).to_owned()
}

impl Place {
    pub fn plain(offset: u64) -> Place {
        Place {
            compressed: None,
            offset,
        }
    }

    pub fn after(&self, bytes: u64) -> Place {
        Place {
            compressed: self.compressed.clone(),
            offset: self.offset.saturating_add(bytes),
        }
    }

    /// Returns a cursor that is at this place.
    pub fn cursor(&self, storage: &Storage) -> Result<Cursor, InputError> {
        let Some(stretch) = self.compressed.clone() else {
            return Ok(storage.unbuffered_cursor(self.offset..storage.size));
        };
        let mut cursor = storage.inflating_cursor(stretch);
        cursor.skip_to(self.offset)?;
        Ok(cursor)
    }
}

impl Refusal {
    pub fn new(kind: impl Into<String>, remedy: &'static str) -> Refusal {
        Refusal {
            kind: kind.into(),
            remedy,
        }
    }

    pub fn complex() -> Refusal {
        Refusal::new("complex", "save its `real` and `imag` parts apart")
    }

    pub fn sparse() -> Refusal {
        Refusal::new("a sparse matrix", "convert it with `full` before saving")
    }

    pub fn long_text() -> Refusal {
        let remedy = "save the states of a signal as numbers";
        Refusal::new("a long text, or one of several lines", remedy)
    }
}

impl Listing {
    pub fn add(&mut self, name: String, content: Content) -> Result<(), InputError> {
        if self.variables.len() == MAX_VARIABLES {
            return Err(too_many_variables());
        }
        self.variables.push(Variable { name, content });
        Ok(())
    }
}

pub(super) fn too_many_variables() -> InputError {
    InputError::new(
        format!("it has over {MAX_VARIABLES} variables, members of structs or columns"),
        "save only the signals to check, each as one vector",
    )
}

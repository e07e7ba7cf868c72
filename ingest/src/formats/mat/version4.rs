//! Version 4: matrices one after another, each with five integers and a name before its numbers.

use super::SAVE_AS_VERSION_7;
use super::cursor::{Cursor, Storage};
use super::variable::{
    Array, Content, Encoding, Listing, MAX_TEXT_BYTES, MAX_VARIABLES, Place, Refusal,
    text_of_bytes, too_many_variables,
};
use crate::model::{InputError, Value};
use crate::parse::bytes::Primitive;
use crate::parse::damage::cut_short;

const HEADER_BYTES: usize = 20;
const MAX_NAME_BYTES: u32 = 256;
/// The types of numbers, by the tens of a matrix's type.
const PRECISIONS: [Primitive; 6] = [
    Primitive::Float(8),
    Primitive::Float(4),
    Primitive::Signed(4),
    Primitive::Signed(2),
    Primitive::Unsigned(2),
    Primitive::Unsigned(1),
];
/// The units of a matrix's type.
const TEXT: u32 = 1;
const SPARSE: u32 = 2;
/// The thousands of a matrix's type.
const LITTLE_ENDIAN: u32 = 0;
const BIG_ENDIAN: u32 = 1;
const CRAY: u32 = 4;

struct Header {
    machine: u32,
    encoding: Encoding,
    kind: u32,
    rows: u64,
    columns: u64,
    is_complex: bool,
    name_bytes: usize,
}

pub(super) struct Matrix {
    pub name: String,
    header: Header,
    /// Where its numbers start.
    pub offset: u64,
}

pub(super) struct Matrices {
    pub all: Vec<Matrix>,
    /// The loss, if the last matrix does not end where the file does.
    pub cut: Option<InputError>,
}

impl Header {
    /// Reads a header in whichever byte order makes sense of it.
    fn parse(bytes: &[u8]) -> Option<Header> {
        let (words, _) = bytes.get(..HEADER_BYTES)?.as_chunks::<4>();
        [false, true].into_iter().find_map(|is_big_endian| {
            let read = if is_big_endian {
                u32::from_be_bytes
            } else {
                u32::from_le_bytes
            };
            let [code, rows, columns, imaginary, name_bytes] =
                std::array::from_fn(|index| read(words[index]));
            let is_sound = code / 1000 <= CRAY
                && code % 10 <= SPARSE
                && imaginary <= 1
                && (1..=MAX_NAME_BYTES).contains(&name_bytes)
                && i32::try_from(rows.max(columns)).is_ok();
            let encoding = Encoding {
                primitive: *PRECISIONS.get((code % 1000 / 10) as usize)?,
                is_big_endian,
                is_logical: false,
            };
            is_sound.then_some(Header {
                machine: code / 1000,
                encoding,
                kind: code % 10,
                rows: rows.into(),
                columns: columns.into(),
                is_complex: imaginary == 1,
                name_bytes: name_bytes as usize,
            })
        })
    }

    fn data_bytes(&self) -> u64 {
        let parts = 1 + u64::from(self.is_complex);
        (self.rows * self.columns).saturating_mul(self.encoding.size() * parts)
    }

    fn refuse_other_machines(&self) -> Result<(), InputError> {
        if matches!(self.machine, LITTLE_ENDIAN | BIG_ENDIAN) {
            return Ok(());
        }
        let message = "its numbers are in the format of a VAX or a Cray";
        Err(InputError::new(message, SAVE_AS_VERSION_7))
    }
}

pub(super) fn starts_with_matrix(start: &[u8]) -> Result<bool, InputError> {
    match Header::parse(start) {
        Some(header) => header.refuse_other_machines().map(|()| true),
        None => Ok(false),
    }
}

impl Matrix {
    /// Reads a matrix's header and name, or returns `None` if they are not there.
    fn read(cursor: &mut Cursor) -> Result<Option<Matrix>, InputError> {
        let mut bytes = Vec::new();
        cursor.read_up_to(HEADER_BYTES, &mut bytes)?;
        let Some(header) = Header::parse(&bytes) else {
            return Ok(None);
        };
        header.refuse_other_machines()?;
        cursor.read_up_to(header.name_bytes, &mut bytes)?;
        Ok((bytes.len() == header.name_bytes).then(|| Matrix {
            name: text_of_bytes(&bytes),
            header,
            offset: cursor.position,
        }))
    }

    pub fn rows(&self) -> u64 {
        self.header.rows
    }

    pub fn columns(&self) -> u64 {
        self.header.columns
    }

    pub fn encoding(&self) -> Encoding {
        self.header.encoding
    }

    /// Returns where its header says that it ends.
    pub fn end(&self) -> u64 {
        self.offset.saturating_add(self.header.data_bytes())
    }

    /// Returns what it holds, or `None` if that is nothing.
    fn content(&self, storage: &Storage) -> Result<Option<Content>, InputError> {
        let Header {
            rows,
            columns,
            encoding,
            ..
        } = self.header;
        let is_text = self.header.kind == TEXT;
        Ok(Some(if self.header.kind == SPARSE {
            Content::Refused(Refusal::sparse())
        } else if self.header.is_complex {
            Content::Refused(Refusal::complex())
        } else if rows * columns == 0 {
            return Ok(None);
        } else if is_text && (rows > 1 || columns > MAX_TEXT_BYTES) {
            Content::Refused(Refusal::long_text())
        } else if is_text || rows * columns == 1 {
            let size = self.header.data_bytes() as usize;
            let mut bytes = Vec::new();
            (Place::plain(self.offset).cursor(storage)?).read_up_to(size, &mut bytes)?;
            if bytes.len() < size {
                return Ok(None);
            } else if is_text {
                Content::Constant(Value::Text(encoding.text(&bytes).into()))
            } else {
                Content::Constant(encoding.value(&bytes))
            }
        } else {
            Content::Array(Array {
                place: Place::plain(self.offset),
                encoding,
                dimensions: vec![rows, columns],
            })
        }))
    }
}

impl Matrices {
    pub fn read(storage: &Storage) -> Result<Matrices, InputError> {
        let mut cursor = storage.cursor(0..storage.size);
        let mut all = Vec::new();
        let mut cut = None;
        while cursor.position < storage.size {
            let start = cursor.position;
            let Some(matrix) = Matrix::read(&mut cursor)? else {
                let message = "the rest of the file is no matrix, so it is damaged or unfinished";
                cut = Some(InputError::new(message, "").at_byte(start));
                break;
            };
            if all.len() == MAX_VARIABLES {
                return Err(too_many_variables());
            }
            if matrix.end() > storage.size {
                cut = Some(cut_short().at_byte(storage.size));
            }
            cursor.skip_to(matrix.end())?;
            all.push(matrix);
        }
        Ok(Matrices { all, cut })
    }

    pub fn named(&self, name: &str) -> Option<&Matrix> {
        self.all.iter().find(|matrix| matrix.name == name)
    }

    pub fn list(self, storage: &Storage) -> Result<Listing, InputError> {
        let mut listing = Listing {
            cut: self.cut,
            ..Listing::default()
        };
        for matrix in self.all {
            if let Some(content) = matrix.content(storage)? {
                listing.add(matrix.name, content)?;
            }
        }
        Ok(listing)
    }
}

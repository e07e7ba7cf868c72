//! Version 5, which `save -v6` and `save -v7` write: a header, and then an element for each
//! variable.
//!
//! An element is a tag, with a type and a length, and then data that is padded to eight bytes. A
//! variable's data is further elements: its flags, its dimensions, its name and its contents.

use std::ops::Range;

use super::SAVE_AS_VERSION_7;
use super::cursor::{Cursor, Storage};
use super::variable::{
    Array, Content, Encoding, Listing, MAX_TEXT_BYTES, MAX_VARIABLES, Place, Refusal,
    text_of_bytes, too_many_variables,
};
use crate::model::catalog::{MAX_NAME_BYTES, name_too_long};
use crate::model::{InputError, Value};
use crate::parse::bytes::Primitive;
use crate::parse::damage::cut_short;

pub(super) const HEADER_BYTES: usize = 128;
const TAG_BYTES: u64 = 8;
const MAX_NESTING: usize = 32;
const MAX_DIMENSIONS: usize = 32;
/// The limit on the names of a struct's members together, and on any other part of a description.
const MAX_DESCRIPTION_BYTES: u64 = 4 << 20;

// The types of elements that are not numbers.
const MATRIX: u32 = 14;
const COMPRESSED: u32 = 15;

// The classes of variables, and their flags.
const CELL: u32 = 1;
const STRUCT: u32 = 2;
const OBJECT: u32 = 3;
const CHAR: u32 = 4;
const SPARSE: u32 = 5;
const NUMERIC: Range<u32> = 6..16;
const FUNCTION: u32 = 16;
const OPAQUE: u32 = 17;
const IS_LOGICAL: u32 = 0x200;
const IS_COMPLEX: u32 = 0x800;

const SAVE_ITS_ARRAYS: &str = "save its times and its values as arrays, as in `t = x.Time; y = \
                               x.Data`, or have Simulink log a `Structure with time`";

/// Returns whether a file is big-endian, or `None` if it has no header of version 5.
pub(super) fn byte_order(start: &[u8]) -> Result<Option<bool>, InputError> {
    // A file of version 4 has a zero among its first bytes, where this has text.
    if start.iter().take(4).any(|&byte| byte == 0) {
        return Ok(None);
    }
    match start.get(HEADER_BYTES - 4..) {
        Some(b"\x00\x01IM") => Ok(Some(false)),
        Some(b"\x01\x00MI") => Ok(Some(true)),
        Some(b"\x00\x02IM" | b"\x02\x00MI") => Err(InputError::new(
            "this is a MAT file of version 7.3, which is HDF5 and is not read",
            SAVE_AS_VERSION_7,
        )),
        _ => Ok(None),
    }
}

/// Returns how an element of this type stores each number or character.
fn primitive_of(element_type: u32) -> Option<Primitive> {
    Some(match element_type {
        1 => Primitive::Signed(1),
        2 | 16 => Primitive::Unsigned(1),
        3 => Primitive::Signed(2),
        4 | 17 => Primitive::Unsigned(2),
        5 => Primitive::Signed(4),
        6 | 18 => Primitive::Unsigned(4),
        7 => Primitive::Float(4),
        9 => Primitive::Float(8),
        12 => Primitive::Signed(8),
        13 => Primitive::Unsigned(8),
        _ => return None,
    })
}

pub(super) fn list(storage: &Storage, is_big_endian: bool) -> Result<Listing, InputError> {
    let mut listing = Listing::default();
    let mut visited = 0;
    let mut start = HEADER_BYTES as u64;
    while start < storage.size {
        let mut walker = Walker {
            cursor: storage.cursor(start..storage.size),
            compressed: None,
            is_big_endian,
            listing: &mut listing,
            visited: &mut visited,
        };
        let mut end = start + TAG_BYTES;
        let result = walker.tag().and_then(|tag| {
            end = tag.data_end;
            walker.variable(&tag, storage)
        });
        if end > storage.size {
            // What could be listed of a variable that is cut is still read.
            listing.cut = Some(cut_short().at_byte(storage.size));
        } else {
            result?;
        }
        start = end;
    }
    Ok(listing)
}

struct Tag {
    element_type: u32,
    size: u64,
    data_end: u64,
    /// Where the next element starts, after any padding.
    next: u64,
}

/// Lists what one variable holds.
struct Walker<'a> {
    cursor: Cursor,
    /// The stretch of the file that the cursor inflates.
    compressed: Option<Range<u64>>,
    is_big_endian: bool,
    listing: &'a mut Listing,
    /// How many variables and members of the file have been met, with those that are empty.
    visited: &'a mut usize,
}

/// What comes before a variable's contents.
struct Head {
    flags: u32,
    dimensions: Vec<u64>,
    name: String,
}

impl Head {
    fn class(&self) -> u32 {
        self.flags & 0xFF
    }

    fn elements(&self) -> u64 {
        (self.dimensions.iter()).fold(1, |product, &size| size.saturating_mul(product))
    }
}

impl Walker<'_> {
    fn damage(&self) -> InputError {
        self.cursor.damage("a variable is damaged")
    }

    fn word(&self, bytes: [u8; 4]) -> u32 {
        if self.is_big_endian {
            u32::from_be_bytes(bytes)
        } else {
            u32::from_le_bytes(bytes)
        }
    }

    fn next_word(&mut self) -> Result<u32, InputError> {
        let mut bytes = [0; 4];
        if self.cursor.fill(&mut bytes)? < bytes.len() {
            return Err(self.damage());
        }
        Ok(self.word(bytes))
    }

    fn tag(&mut self) -> Result<Tag, InputError> {
        let start = self.cursor.position;
        let first = self.next_word()?;
        // An element of up to four bytes has its type and its length in one word.
        let (element_type, size) = match first >> 16 {
            0 => (first, self.next_word()?.into()),
            size @ 1..=4 => (first & 0xFFFF, size.into()),
            _ => return Err(self.damage()),
        };
        let data_end = self.cursor.position + size;
        Ok(Tag {
            element_type,
            size,
            data_end,
            next: start + (data_end - start).next_multiple_of(TAG_BYTES),
        })
    }

    /// Reads the data of an element that is small.
    fn data(&mut self, tag: &Tag) -> Result<Vec<u8>, InputError> {
        let mut bytes = Vec::new();
        if tag.size <= MAX_DESCRIPTION_BYTES {
            self.cursor.read_up_to(tag.size as usize, &mut bytes)?;
        }
        if (bytes.len() as u64) < tag.size {
            return Err(self.damage());
        }
        self.cursor.skip_to(tag.next)?;
        Ok(bytes)
    }

    fn next_bytes(&mut self) -> Result<Vec<u8>, InputError> {
        let tag = self.tag()?;
        self.data(&tag)
    }

    fn next_text(&mut self) -> Result<String, InputError> {
        let bytes = self.next_bytes()?;
        if bytes.len() > MAX_NAME_BYTES {
            return Err(name_too_long());
        }
        Ok(text_of_bytes(&bytes))
    }

    /// Reads an element of one or more 32-bit integers.
    fn next_words(&mut self) -> Result<Vec<u32>, InputError> {
        let bytes = self.next_bytes()?;
        let (words, _) = bytes.as_chunks();
        if !(1..=MAX_DIMENSIONS).contains(&words.len()) {
            return Err(self.damage());
        }
        Ok(words.iter().map(|&word| self.word(word)).collect())
    }

    /// Lists the variable at the top of the file whose tag has just been read.
    fn variable(&mut self, tag: &Tag, storage: &Storage) -> Result<(), InputError> {
        let stretch = self.cursor.position..tag.data_end;
        if tag.element_type != COMPRESSED {
            return self.matrix(tag, None, 0);
        }
        self.cursor = storage.inflating_cursor(stretch.clone());
        self.compressed = Some(stretch);
        let inner = self.tag()?;
        let before = self.listing.variables.len();
        self.matrix(&inner, None, 0)?;
        // An array is verified when it is read, but a constant has been read already.
        let mut added = self.listing.variables[before..].iter();
        if added.any(|variable| matches!(variable.content, Content::Constant(_))) {
            self.cursor.verify()?;
        }
        Ok(())
    }

    /// Lists a variable, or a member of a struct, which has no name of its own.
    fn matrix(
        &mut self,
        tag: &Tag,
        member: Option<String>,
        nesting: usize,
    ) -> Result<(), InputError> {
        *self.visited += 1;
        if tag.element_type != MATRIX {
            return Err(self.damage());
        } else if *self.visited > MAX_VARIABLES {
            return Err(too_many_variables());
        } else if tag.size == 0 {
            return Ok(());
        }
        let mut head = self.head()?;
        head.name = member.unwrap_or(head.name);
        // The contents of objects are in a variable without a name.
        if head.name.is_empty() || head.elements() == 0 {
            return Ok(());
        }

        let content = match head.class() {
            STRUCT => return self.members(&head, nesting),
            CHAR => self.text(&head)?,
            class if NUMERIC.contains(&class) && head.flags & IS_COMPLEX == 0 => {
                self.numbers(&head, tag.data_end)?
            }
            class => Content::Refused(self.refusal(class)?),
        };
        self.listing.add(head.name, content)
    }

    fn head(&mut self) -> Result<Head, InputError> {
        let mut head = Head {
            flags: self.next_words()?[0],
            dimensions: Vec::new(),
            name: String::new(),
        };
        if head.class() != OPAQUE {
            head.dimensions = self.next_words()?.into_iter().map(u64::from).collect();
        }
        head.name = self.next_text()?;
        Ok(head)
    }

    fn refusal(&mut self, class: u32) -> Result<Refusal, InputError> {
        Ok(match class {
            CELL => Refusal::new(
                "a cell array",
                "convert it with `cell2mat` or `cell2struct` before saving",
            ),
            SPARSE => Refusal::sparse(),
            FUNCTION => Refusal::new("a function handle", "save the values that it gives"),
            OBJECT | OPAQUE => {
                if class == OPAQUE {
                    let _type_system = self.next_text()?;
                }
                let kind = format!("an object of the class `{}`", self.next_text()?);
                Refusal::new(kind, SAVE_ITS_ARRAYS)
            }
            class if NUMERIC.contains(&class) => Refusal::complex(),
            class => Refusal::new(format!("of the unknown class {class}"), SAVE_ITS_ARRAYS),
        })
    }

    fn encoding(&self, tag: &Tag, is_logical: bool) -> Result<Encoding, InputError> {
        Ok(Encoding {
            primitive: primitive_of(tag.element_type).ok_or_else(|| self.damage())?,
            is_big_endian: self.is_big_endian,
            is_logical,
        })
    }

    fn text(&mut self, head: &Head) -> Result<Content, InputError> {
        let tag = self.tag()?;
        if head.dimensions[0] > 1 || tag.size > MAX_TEXT_BYTES {
            return Ok(Content::Refused(Refusal::long_text()));
        }
        let text = self.encoding(&tag, false)?.text(&self.data(&tag)?);
        Ok(Content::Constant(Value::Text(text.into())))
    }

    /// Reads a real array's tag, and its value if it has only one. `end` is where its variable ends.
    fn numbers(&mut self, head: &Head, end: u64) -> Result<Content, InputError> {
        let tag = self.tag()?;
        let encoding = self.encoding(&tag, head.flags & IS_LOGICAL != 0)?;
        if head.elements().checked_mul(encoding.size()) != Some(tag.size) || tag.data_end > end {
            return Err(self.damage());
        }
        if head.elements() == 1 {
            return Ok(Content::Constant(encoding.value(&self.data(&tag)?)));
        }
        Ok(Content::Array(Array {
            place: Place {
                compressed: self.compressed.clone(),
                offset: self.cursor.position,
            },
            encoding,
            dimensions: head.dimensions.clone(),
        }))
    }

    /// Lists the members of a struct, or of each struct in an array.
    fn members(&mut self, head: &Head, nesting: usize) -> Result<(), InputError> {
        if nesting == MAX_NESTING {
            let message = format!("its structs are nested over {MAX_NESTING} deep");
            return Err(InputError::new(message, "save the inner ones on their own"));
        }
        let name_bytes = self.next_words()?[0] as usize;
        let names = self.next_bytes()?;
        if names.is_empty() || name_bytes == 0 {
            return Ok(());
        }

        let mut next = self.cursor.position;
        for index in 0..head.elements() {
            for member in names.chunks(name_bytes) {
                let member =
                    text_of_bytes(member.split(|&byte| byte == 0).next().unwrap_or(member));
                let name = match head.elements() {
                    1 => format!("{}.{member}", head.name),
                    _ => format!("{}[{index}].{member}", head.name),
                };
                if name.len() > MAX_NAME_BYTES {
                    return Err(name_too_long());
                }
                self.cursor.skip_to(next)?;
                let tag = self.tag()?;
                self.matrix(&tag, Some(name), nesting + 1)?;
                next = tag.next;
            }
        }
        Ok(())
    }
}

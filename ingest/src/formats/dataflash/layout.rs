//! The layout of one type of message, from its `FMT` definition.

use crate::model::error::excerpt;

/// The size of the two marker bytes and the type's id, with which a binary message starts.
pub(super) const HEADER_BYTES: usize = 3;
/// The length of the only array, which the letter `a` stands for.
const ARRAY_LENGTH: u8 = 32;
/// The limits on a definition. A binary one has room for 16 fields and 64 bytes of their names.
const MAX_FIELDS: usize = 64;
const MAX_NAME_BYTES: usize = 64;

/// How a value is stored.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    I8,
    U8,
    I16,
    U16,
    I32,
    U32,
    I64,
    U64,
    F16,
    F32,
    F64,
    /// A flight mode's number. A text log may have its name instead.
    Mode,
    /// Text that is padded with zeros to this length.
    Text(u8),
    /// The element at this index in an array of `i16`.
    Element(u8),
    /// A value whose place or type is not known.
    Unreadable,
}

/// Where a value lies in a message, and how to read it.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Field {
    pub kind: Kind,
    /// Its offset in a binary message.
    pub offset: u16,
    /// The index of its letter in the format, and so of its cell in a line of text.
    pub column: u8,
    /// What the format letter divides a binary value by.
    pub divisor: f64,
}

/// The text of an `FMT` message.
pub(super) struct Definition<'a> {
    pub id: u8,
    /// The size of a binary message. A text log has no use for it.
    pub size: Option<u8>,
    pub name: &'a [u8],
    pub letters: &'a [u8],
    /// The names of the fields, with commas between them.
    pub names: &'a [u8],
}

/// The layout of a type's messages.
#[derive(PartialEq)]
pub(super) struct Layout {
    pub id: u8,
    pub name: String,
    /// The size of a binary message, with its header.
    pub size: usize,
    /// The number of letters in its format.
    pub columns: usize,
    /// The fields by name. An array is spelt out, as in `x[31]`.
    pub fields: Vec<(String, Field)>,
    /// Why its fields cannot be read, if they cannot.
    pub defect: Option<String>,
}

impl Kind {
    /// Returns what a format letter stands for, with the divisor of its values.
    fn of_letter(letter: u8) -> Option<(Kind, f64)> {
        let kind = match letter {
            b'b' => Kind::I8,
            b'B' => Kind::U8,
            b'h' | b'c' => Kind::I16,
            b'H' | b'C' => Kind::U16,
            b'i' | b'e' | b'L' => Kind::I32,
            b'I' | b'E' => Kind::U32,
            b'q' => Kind::I64,
            b'Q' => Kind::U64,
            b'g' => Kind::F16,
            b'f' => Kind::F32,
            b'd' => Kind::F64,
            b'M' => Kind::Mode,
            b'n' => Kind::Text(4),
            b'N' => Kind::Text(16),
            b'Z' => Kind::Text(64),
            b'a' => Kind::Element(0),
            _ => return None,
        };
        let divisor = match letter {
            b'c' | b'C' | b'e' | b'E' => 1e2,
            b'L' => 1e7,
            _ => 1.0,
        };
        Some((kind, divisor))
    }

    fn size(self) -> usize {
        match self {
            Kind::Unreadable => 0,
            Kind::I8 | Kind::U8 | Kind::Mode => 1,
            Kind::I16 | Kind::U16 | Kind::F16 | Kind::Element(_) => 2,
            Kind::I32 | Kind::U32 | Kind::F32 => 4,
            Kind::I64 | Kind::U64 | Kind::F64 => 8,
            Kind::Text(length) => length.into(),
        }
    }
}

impl Field {
    /// Returns true if it can hold a count of ticks.
    pub fn is_counter(self) -> bool {
        matches!(self.kind, Kind::I32 | Kind::U32 | Kind::I64 | Kind::U64) && self.divisor == 1.0
    }
}

impl Layout {
    /// Returns the layout that a definition gives, or `None` if the definition is damaged.
    pub fn new(definition: &Definition) -> Option<Layout> {
        let Definition { name, letters, .. } = *definition;
        let is_sound = (1..=MAX_NAME_BYTES).contains(&name.len())
            && letters.len() <= MAX_FIELDS
            && name.iter().chain(letters).all(u8::is_ascii_graphic)
            && definition.size.map_or(HEADER_BYTES, usize::from) >= HEADER_BYTES;
        if !is_sound {
            return None;
        }
        let mut layout = Layout {
            id: definition.id,
            name: String::from_utf8_lossy(name).into_owned(),
            size: HEADER_BYTES,
            columns: letters.len(),
            fields: Vec::new(),
            defect: None,
        };
        let mut names = definition.names.split(|&byte| byte == b',');
        for (column, &letter) in (0..).zip(letters) {
            let name = layout.field_name(names.next().unwrap_or_default(), column);
            layout.add(name, letter, column);
        }
        if let Some(size) = definition.size {
            layout.set_size(size.into());
        }
        if layout.defect.is_some() {
            layout.give_up_fields();
        }
        Some(layout)
    }

    pub fn field(&self, name: &str) -> Option<Field> {
        let (_, field) = self.fields.iter().find(|(own, _)| own == name)?;
        Some(*field)
    }

    /// Returns the name as it is written, or `columnN` if it is missing or taken. The names of a
    /// definition are cut off at 64 bytes.
    fn field_name(&self, written: &[u8], column: u8) -> String {
        let name = String::from_utf8_lossy(written.trim_ascii());
        if (1..=MAX_NAME_BYTES).contains(&name.len()) && self.field(&name).is_none() {
            name.into_owned()
        } else {
            format!("column{}", column + 1)
        }
    }

    fn add(&mut self, name: String, letter: u8, column: u8) {
        let (kind, divisor) = Kind::of_letter(letter).unwrap_or_else(|| {
            let defect = format!("the format letter {} is not known", excerpt(&[letter]));
            self.defect.get_or_insert(defect);
            (Kind::Unreadable, 1.0)
        });
        let mut push = |name, kind: Kind| {
            let field = Field {
                kind,
                offset: self.size as u16,
                column,
                divisor,
            };
            self.fields.push((name, field));
            self.size += kind.size();
        };
        if kind == Kind::Element(0) {
            for index in 0..ARRAY_LENGTH {
                push(format!("{name}[{index}]"), Kind::Element(index));
            }
        } else {
            push(name, kind);
        }
    }

    fn set_size(&mut self, stated: usize) {
        if stated != self.size {
            let defect = format!("they take {} bytes, but it has {stated}", self.size);
            self.defect.get_or_insert(defect);
        }
        self.size = stated;
    }

    /// Makes the fields unreadable, but for a time that comes first and so cannot be misplaced.
    fn give_up_fields(&mut self) {
        for (name, field) in &mut self.fields {
            let is_leading_time = field.column == 0
                && name.starts_with("Time")
                && HEADER_BYTES + field.kind.size() <= self.size;
            if !is_leading_time {
                field.kind = Kind::Unreadable;
            }
        }
    }
}

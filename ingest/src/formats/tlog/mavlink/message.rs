//! A message's definition, and what follows from it: where each field lies, and the CRC's extra
//! byte.

use std::cmp::Reverse;

use super::checksum::Crc;
use crate::parse::bytes::Primitive;

pub(super) const MAX_PAYLOAD_BYTES: usize = 255;

/// Each type, by its name in the definitions.
const TYPES: [(&str, Primitive); 11] = [
    ("char", Primitive::Unsigned(1)),
    ("float", Primitive::Float(4)),
    ("double", Primitive::Float(8)),
    ("int8_t", Primitive::Signed(1)),
    ("int16_t", Primitive::Signed(2)),
    ("int32_t", Primitive::Signed(4)),
    ("int64_t", Primitive::Signed(8)),
    ("uint8_t", Primitive::Unsigned(1)),
    ("uint16_t", Primitive::Unsigned(2)),
    ("uint32_t", Primitive::Unsigned(4)),
    ("uint64_t", Primitive::Unsigned(8)),
];

#[derive(Clone)]
pub(crate) struct Field {
    pub name: String,
    type_name: &'static str,
    /// The type of its value, or of each element.
    pub primitive: Primitive,
    /// The number of its elements, if it is an array.
    pub length: Option<u8>,
    pub unit: Option<String>,
    /// The name of the enumeration that labels its values.
    pub enumeration: Option<String>,
    /// Whether it tells several things of one kind apart, such as two batteries.
    pub is_instance: bool,
    /// Whether it was added after the message was published. Version 1 does not send such a field.
    pub is_extension: bool,
    /// Where it starts in the payload. [`Message::new`] sets this.
    pub offset: usize,
}

pub(crate) struct Message {
    pub name: String,
    /// The fields in the order of their definition.
    pub fields: Vec<Field>,
    pub crc_extra: u8,
}

impl Field {
    /// Returns a field of a type such as `uint16_t[4]`, or `None` if there is no such type. The
    /// `_t` may be left out.
    pub fn new(name: &str, written_type: &str) -> Option<Field> {
        let (element, length) = match written_type.split_once('[') {
            Some((element, length)) => {
                let length = length.strip_suffix(']')?.parse().ok();
                (element, Some(length.filter(|&length| length > 0)?))
            }
            None => (written_type, None),
        };
        let element = element.trim_end_matches("_mavlink_version");
        let is_named = |known: &str| known == element || known.strip_suffix("_t") == Some(element);
        let (type_name, primitive) = TYPES.into_iter().find(|(known, _)| is_named(known))?;
        Some(Field {
            name: name.to_owned(),
            type_name,
            primitive,
            length,
            unit: None,
            enumeration: None,
            is_instance: false,
            is_extension: false,
            offset: 0,
        })
    }

    pub fn is_text(&self) -> bool {
        self.type_name == "char"
    }

    pub fn size(&self) -> usize {
        self.primitive.size() * usize::from(self.length.unwrap_or(1))
    }
}

impl Message {
    /// Lays the fields out, or returns `None` if they do not fit in a packet.
    pub fn new(name: &str, mut fields: Vec<Field>) -> Option<Message> {
        // The largest types are sent first, and the extensions last in their own order.
        let mut on_the_wire: Vec<&mut Field> = fields.iter_mut().collect();
        on_the_wire
            .sort_by_key(|field| Reverse((!field.is_extension).then(|| field.primitive.size())));

        let with_word = |crc: Crc, word: &str| crc.with(word.as_bytes()).with(b" ");
        let mut crc = with_word(Crc::START, name);
        let mut size = 0;
        for field in on_the_wire {
            field.offset = size;
            size += field.size();
            if !field.is_extension {
                crc = with_word(with_word(crc, field.type_name), &field.name);
                crc = crc.with(field.length.as_slice());
            }
        }
        let [low, high] = crc.0.to_le_bytes();
        (size <= MAX_PAYLOAD_BYTES).then(|| Message {
            name: name.to_owned(),
            fields,
            crc_extra: low ^ high,
        })
    }

    /// Returns true if both are sent alike, as far as the shorter one's extensions go.
    pub fn is_like(&self, other: &Message) -> bool {
        let mut pairs = self.fields.iter().zip(&other.fields);
        self.name == other.name
            && self.crc_extra == other.crc_extra
            && pairs.all(|(own, theirs)| own.name == theirs.name && own.offset == theirs.offset)
    }

    pub fn field(&self, name: &str) -> Option<&Field> {
        self.fields.iter().find(|field| field.name == name)
    }

    pub fn instance_field(&self) -> Option<&Field> {
        self.fields.iter().find(|field| field.is_instance)
    }
}

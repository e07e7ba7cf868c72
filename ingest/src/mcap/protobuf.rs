//! Reads a protobuf message straight from the wire, stepping over the fields that nothing wants.

use foldhash::HashMap;
use prost_reflect::{DescriptorPool, Kind, MessageDescriptor};
use smallvec::{SmallVec, smallvec};

use super::fields::{Place, ROOT, Visitor};
use crate::Value;
use crate::bytes::{Bytes, Primitive};

pub(super) const MAX_NESTING: u32 = 64;

#[derive(Clone, Copy)]
enum Encoding {
    /// A variable-length integer, to be taken as this type.
    Varint(Primitive),
    ZigZag,
    Fixed(Primitive),
    Text,
    /// Has no signal but its length.
    Bytes,
    Message(usize),
}

struct Field {
    number: u32,
    name: String,
    encoding: Encoding,
    is_repeated: bool,
    /// Whether its absence means 0, as opposed to no value.
    has_default: bool,
}

pub(super) struct ProtobufSchema {
    /// Each message's fields, by rising number. The first message is the channel's.
    messages: Vec<Vec<Field>>,
}

enum Payload<'a> {
    Varint(u64),
    Fixed(&'a [u8]),
    Delimited(&'a [u8]),
}

impl ProtobufSchema {
    pub fn new(name: &str, descriptors: &[u8]) -> Result<ProtobufSchema, String> {
        let pool = DescriptorPool::decode(descriptors).map_err(|error| format!("its schema cannot be read: {error}"))?;
        let root = pool
            .get_message_by_name(name.trim_start_matches('.'))
            .ok_or_else(|| format!("its schema does not define `{name}`"))?;
        let (mut indices, mut found, mut messages) =
            (HashMap::from_iter([(root.full_name().to_owned(), 0)]), vec![root], Vec::new());
        while let Some(message) = found.get(messages.len()).cloned() {
            let mut index_of = |message: MessageDescriptor| {
                *indices.entry(message.full_name().to_owned()).or_insert_with(|| {
                    found.push(message);
                    found.len() - 1
                })
            };
            let fields = message.fields().map(|field| Field {
                number: field.number(),
                name: field.name().to_owned(),
                encoding: encoding_of(field.kind(), &mut index_of),
                is_repeated: field.is_list() || field.is_map(),
                has_default: !field.supports_presence(),
            });
            let mut fields: Vec<_> = fields.collect();
            fields.sort_by_key(|field| field.number);
            messages.push(fields);
        }
        Ok(ProtobufSchema { messages })
    }

    /// `None` if the message does not fit.
    pub fn read(&self, message: &[u8], visitor: &mut Visitor) -> Option<()> {
        self.message(0, message, ROOT, 0, visitor)
    }

    fn message(&self, index: usize, data: &[u8], place: Place, nesting: u32, visitor: &mut Visitor) -> Option<()> {
        let (fields, mut data) = (self.messages.get(index).filter(|_| nesting < MAX_NESTING)?, Bytes(data));
        let mut counts: SmallVec<[usize; 16]> = smallvec![0; fields.len()];
        while !data.0.is_empty() {
            let tag = varint(&mut data)?;
            let payload = payload(tag & 7, &mut data)?;
            let Ok(ordinal) = fields.binary_search_by_key(&(tag >> 3), |field| field.number.into()) else { continue };
            let (field, count) = (&fields[ordinal], &mut counts[ordinal]);
            let place @ Some(_) = visitor.member(place, ordinal, &field.name) else { continue };
            let is_split = *count > 0 && !field.is_repeated;
            let mut visit = |payload| {
                let place = if field.is_repeated { visitor.element(place, *count) } else { place };
                *count += 1;
                self.value(field.encoding, payload, place, nesting, visitor)
            };
            match (payload, field.encoding) {
                (Payload::Delimited(packed), Encoding::Fixed(primitive)) if field.is_repeated => {
                    packed.chunks(primitive.size()).try_for_each(|bytes| visit(Payload::Fixed(bytes)))?;
                }
                (Payload::Delimited(packed), Encoding::Varint(_) | Encoding::ZigZag) if field.is_repeated => {
                    let mut packed = Bytes(packed);
                    while !packed.0.is_empty() {
                        visit(Payload::Varint(varint(&mut packed)?))?;
                    }
                }
                // Its parts would have to be merged.
                (_, Encoding::Message(_)) if is_split => return None,
                (payload, _) => visit(payload)?,
            }
        }
        for (ordinal, (field, count)) in fields.iter().zip(counts).enumerate() {
            if field.is_repeated || (count == 0 && field.has_default) {
                let place = visitor.member(place, ordinal, &field.name);
                let zero = match field.encoding {
                    Encoding::Varint(_) | Encoding::ZigZag => Payload::Varint(0),
                    Encoding::Fixed(primitive) => Payload::Fixed(&[0; 8][..primitive.size()]),
                    _ => Payload::Delimited(&[]),
                };
                if field.is_repeated {
                    visitor.length(place, count)
                } else {
                    self.value(field.encoding, zero, place, nesting, visitor)?
                }
            }
        }
        Some(())
    }

    #[inline]
    fn value(&self, encoding: Encoding, payload: Payload, place: Place, nesting: u32, visitor: &mut Visitor) -> Option<()> {
        match (encoding, payload) {
            _ if place.is_none() => {}
            (Encoding::Varint(of), Payload::Varint(bits)) => {
                visitor.value(place, || of.read(&bits.to_le_bytes()[..of.size()], false))
            }
            (Encoding::ZigZag, Payload::Varint(bits)) => {
                visitor.value(place, || Value::from_integer(((bits >> 1) as i64 ^ -((bits & 1) as i64)).into()));
            }
            (Encoding::Fixed(of), Payload::Fixed(bytes)) if bytes.len() == of.size() => {
                visitor.value(place, || of.read(bytes, false))
            }
            (Encoding::Text, Payload::Delimited(bytes)) => visitor.value(place, || Value::text(bytes)),
            (Encoding::Bytes, Payload::Delimited(bytes)) => {
                let place = visitor.member(place, 0, "length");
                visitor.value(place, || Value::Number(bytes.len() as f64));
            }
            (Encoding::Message(index), Payload::Delimited(bytes)) => self.message(index, bytes, place, nesting + 1, visitor)?,
            _ => return None,
        }
        Some(())
    }
}

fn encoding_of(kind: Kind, index_of: impl FnOnce(MessageDescriptor) -> usize) -> Encoding {
    match kind {
        Kind::Double => Encoding::Fixed(Primitive::Float(8)),
        Kind::Float => Encoding::Fixed(Primitive::Float(4)),
        Kind::Int32 | Kind::Enum(_) => Encoding::Varint(Primitive::Signed(4)),
        Kind::Int64 => Encoding::Varint(Primitive::Signed(8)),
        Kind::Uint32 => Encoding::Varint(Primitive::Unsigned(4)),
        Kind::Uint64 => Encoding::Varint(Primitive::Unsigned(8)),
        Kind::Bool => Encoding::Varint(Primitive::Bool),
        Kind::Sint32 | Kind::Sint64 => Encoding::ZigZag,
        Kind::Fixed32 => Encoding::Fixed(Primitive::Unsigned(4)),
        Kind::Fixed64 => Encoding::Fixed(Primitive::Unsigned(8)),
        Kind::Sfixed32 => Encoding::Fixed(Primitive::Signed(4)),
        Kind::Sfixed64 => Encoding::Fixed(Primitive::Signed(8)),
        Kind::String => Encoding::Text,
        Kind::Bytes => Encoding::Bytes,
        Kind::Message(message) => Encoding::Message(index_of(message)),
    }
}

#[inline]
fn varint(data: &mut Bytes) -> Option<u64> {
    prost_reflect::prost::encoding::decode_varint(&mut data.0).ok()
}

/// Groups, which proto3 dropped, are not read.
#[inline]
fn payload<'a>(wire_type: u64, data: &mut Bytes<'a>) -> Option<Payload<'a>> {
    match wire_type {
        0 => varint(data).map(Payload::Varint),
        1 => data.take(8).map(Payload::Fixed),
        2 => varint(data).and_then(|length| data.take(length.try_into().ok()?)).map(Payload::Delimited),
        5 => data.take(4).map(Payload::Fixed),
        _ => None,
    }
}

//! Reads a protobuf message straight from the wire, stepping over the fields that nothing wants.

use smallvec::{SmallVec, smallvec};

use super::fields::{Place, ROOT, Visitor};
use super::protobuf_schema::{Encoding, MAX_NESTING, ProtobufSchema};
use crate::Value;
use crate::bytes::Bytes;

enum Payload<'a> {
    Varint(u64),
    Fixed(&'a [u8]),
    Delimited(&'a [u8]),
}

impl ProtobufSchema {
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
            if field.is_alternative && count == 0 {
                let place = visitor.member(place, ordinal, &field.name);
                visitor.absence(place);
            } else if field.is_repeated || (count == 0 && field.has_default) {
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

#[inline]
fn varint(data: &mut Bytes) -> Option<u64> {
    prost::encoding::decode_varint(&mut data.0).ok()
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

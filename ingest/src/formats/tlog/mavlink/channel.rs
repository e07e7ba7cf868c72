//! One sender's messages of one kind, and the messages that mean more than their fields.

use indexmap::IndexMap;
use smallvec::SmallVec;

use super::message::{Field, Message};
use super::packet::Packet;
use super::stream::{Stream, value_of};
use crate::model::{EventId, Value};
use crate::parse::bytes::Primitive;

/// The event under which each parameter is a signal.
pub(super) const PARAMETERS: &str = "parameters";
pub(super) const PARAMETER_MESSAGE: &str = "PARAM_VALUE";
/// The types of `MAV_PARAM_TYPE` that are integers and fit in a float's place, from 1 on.
const INTEGER_TYPES: [Primitive; 6] = [
    Primitive::Unsigned(1),
    Primitive::Signed(1),
    Primitive::Unsigned(2),
    Primitive::Signed(2),
    Primitive::Unsigned(4),
    Primitive::Signed(4),
];

/// The messages that have one value of the instance field.
pub(super) struct Instance {
    /// Its records, under each name by which the sender is known.
    pub streams: SmallVec<[Stream; 1]>,
    pub packets: u64,
}

pub(super) struct Channel {
    /// The numeric field that tells its instances apart.
    instance_field: Option<Field>,
    pub instances: IndexMap<i128, Instance, foldhash::fast::RandomState>,
    pub chunks: Option<Box<TextChunks>>,
    pub parameters: Option<Box<Parameters>>,
}

/// Joins the chunks in which a long `STATUSTEXT` is sent.
pub(super) struct TextChunks {
    text: Field,
    id: Field,
    number: Field,
    /// The id and the number of the chunk that would continue `joined`.
    awaited: Option<[u64; 2]>,
    joined: Vec<u8>,
}

/// Reads each `PARAM_VALUE` as a sample of the parameter that it names.
pub(super) struct Parameters {
    name: Field,
    value: Field,
    kind: Field,
    /// The event for each name by which the sender is known.
    pub events: Vec<EventId>,
}

fn bits(packet: &Packet, field: &Field) -> Option<u64> {
    packet.bits(field.offset, field.primitive.size())
}

impl Channel {
    pub fn new(message: &Message) -> Channel {
        let instance_field = message.instance_field().filter(|field| !field.is_text());
        Channel {
            instance_field: instance_field.cloned(),
            instances: IndexMap::default(),
            chunks: TextChunks::of(message).map(Box::new),
            parameters: Parameters::of(message).map(Box::new),
        }
    }

    /// Returns the instance that a packet belongs to, which is 0 if it does not say.
    #[inline]
    pub fn instance_of(&self, packet: &Packet) -> i128 {
        let number = |field: &Field| value_of(field.primitive, bits(packet, field)?).to_integer();
        self.instance_field.as_ref().and_then(number).unwrap_or(0)
    }

    pub fn streams(&self) -> impl Iterator<Item = &Stream> {
        self.instances.values().flat_map(|one| &one.streams)
    }
}

impl TextChunks {
    fn of(message: &Message) -> Option<TextChunks> {
        (message.name == "STATUSTEXT").then_some(())?;
        Some(TextChunks {
            text: message.field("text")?.clone(),
            id: message.field("id")?.clone(),
            number: message.field("chunk_seq")?.clone(),
            awaited: None,
            joined: Vec::new(),
        })
    }

    /// Returns the text up to the end of this chunk, or `None` if the packet is no chunk.
    pub fn join(&mut self, packet: &Packet) -> Option<&[u8]> {
        let id = bits(packet, &self.id).filter(|&id| id != 0)?;
        let number = u8::try_from(bits(packet, &self.number)?).ok()?;
        if self.awaited != Some([id, number.into()]) {
            self.joined.clear();
        }
        self.awaited = Some([id, u64::from(number) + 1]);
        let chunk = packet.text(self.text.offset, self.text.size())?;
        self.joined.extend_from_slice(chunk);
        Some(&self.joined)
    }
}

impl Parameters {
    fn of(message: &Message) -> Option<Parameters> {
        (message.name == PARAMETER_MESSAGE).then_some(())?;
        Some(Parameters {
            name: message.field("param_id")?.clone(),
            value: message.field("param_value")?.clone(),
            kind: message.field("param_type")?.clone(),
            events: Vec::new(),
        })
    }

    /// Returns the parameter's name and its value. `packs_integers` says that the sender puts an
    /// integer's own bytes in the float's place, where others convert it.
    pub fn read<'a>(&self, packet: &'a Packet, packs_integers: bool) -> Option<(&'a [u8], Value)> {
        let name = packet.text(self.name.offset, self.name.size())?;
        let value_bits = bits(packet, &self.value)?;
        let float = value_of(self.value.primitive, value_bits);
        let index = usize::try_from(bits(packet, &self.kind)?).ok()?;
        let integer_type = INTEGER_TYPES.get(index.wrapping_sub(1));
        let value = match integer_type {
            // No converted integer has a fraction, whoever sent it.
            Some(&integer) if packs_integers || float.to_integer().is_none() => {
                integer.read(&value_bits.to_le_bytes()[..integer.size()], false)
            }
            _ => float,
        };
        Some((name, value))
    }
}

//! The records of one event: one sender's messages of one kind and one instance.

use compact_str::CompactString;
use foldhash::HashMap;

use super::builtin::is_occasional;
use super::dialect::{Dialect, Labels};
use super::message::{Field, Message};
use super::packet::Packet;
use super::rows::Output;
use crate::model::{
    Batch, Catalog, Description, EventId, InputError, LABEL_SUFFIX, SignalId, Value,
};
use crate::parse::bytes::Primitive;

/// How a signal's value is read.
enum Reading {
    Number(Primitive),
    Label(Primitive, Labels),
    /// A text of at most this many bytes.
    Text(usize),
}

/// A wanted signal, and its place in a payload.
struct Slot {
    signal: SignalId,
    offset: usize,
    reading: Reading,
}

/// The signals of a message whose instances have names, such as `NAMED_VALUE_FLOAT`.
struct NamedInstances {
    /// The field that has the name.
    field: Field,
    slots: HashMap<CompactString, Vec<Slot>>,
}

pub(super) struct Stream {
    pub event: EventId,
    pub is_wanted: bool,
    slots: Vec<Slot>,
    named: Option<NamedInstances>,
}

/// Converts a field's bits to its value.
#[inline]
pub(super) fn value_of(primitive: Primitive, bits: u64) -> Value {
    match primitive {
        Primitive::Float(4) => Value::Number(f32::from_bits(bits as u32).into()),
        Primitive::Unsigned(..=4) => Value::Number((bits as u32).into()),
        _ => primitive.read(&bits.to_le_bytes()[..primitive.size()], false),
    }
}

/// Adds an event to the catalog.
pub(super) fn see_event(
    name: &str,
    is_on_change: bool,
    catalog: &mut Catalog,
) -> Result<EventId, InputError> {
    catalog.describe(Description {
        on_change: Vec::from_iter(is_on_change.then(|| name.to_owned())),
        recorded_events: Some(vec![name.to_owned()]),
        ..Description::default()
    });
    catalog.see_event(name.as_bytes())
}

impl Stream {
    /// Adds the event called `name` to the catalog, with the message's fields.
    pub fn new(
        name: &str,
        message: &Message,
        dialect: &Dialect,
        catalog: &mut Catalog,
    ) -> Result<Stream, InputError> {
        let event = see_event(name, is_occasional(&message.name), catalog)?;
        let slots = see_fields(event, "", message.fields.iter(), dialect, catalog)?;
        let naming = message.instance_field().filter(|field| field.is_text());
        Ok(Stream {
            event,
            is_wanted: !slots.is_empty() || catalog.wants_records_of(event),
            slots,
            named: naming.map(|field| NamedInstances {
                field: field.clone(),
                slots: HashMap::default(),
            }),
        })
    }

    /// Gives a row the packet's values. `whole_text` stands for the packet's own text, which is
    /// only the last part of it.
    #[inline]
    pub fn fill(&self, row: u32, packet: &Packet, whole_text: Option<&[u8]>, batch: &mut Batch) {
        fill(&self.slots, row, packet, whole_text, batch);
    }

    /// Returns true if any of its signals is wanted.
    pub fn has_signals(&self) -> bool {
        self.all_slots().next().is_some()
    }

    fn all_slots(&self) -> impl Iterator<Item = &Slot> {
        let named = self.named.iter().flat_map(|named| named.slots.values());
        self.slots.iter().chain(named.flatten())
    }

    pub fn has_named_instances(&self) -> bool {
        self.named.is_some()
    }

    /// Gives a row the packet's values once more, as the signals of the instance that it names.
    /// Without a row, it only adds those signals to the catalog.
    pub fn fill_named_instance(
        &mut self,
        row: Option<u32>,
        packet: &Packet,
        dialect: &Dialect,
        out: &mut Output,
    ) -> Result<(), InputError> {
        let Some(NamedInstances { field, slots }) = &mut self.named else {
            return Ok(());
        };
        let name = packet.text(field.offset, field.size()).unwrap_or_default();
        let name = String::from_utf8_lossy(name);
        if !slots.contains_key(&*name) {
            let prefix = format!("{name}.");
            let fields = dialect.message(packet.id).map(|message| &message.fields);
            let others = fields.into_iter().flatten().filter(|own| !own.is_instance);
            let new = see_fields(self.event, &prefix, others, dialect, out.catalog)?;
            slots.insert((*name).into(), new);
        }
        if let Some(row) = row {
            fill(&slots[&*name], row, packet, None, out.batch);
        }
        Ok(())
    }

    /// Makes each of its wanted signals unknown from a row on.
    pub fn make_unknown(&self, row: u32, batch: &mut Batch) {
        for slot in self.all_slots() {
            batch.column_mut(slot.signal).push(row, Value::UNKNOWN);
        }
    }
}

#[inline]
fn fill(slots: &[Slot], row: u32, packet: &Packet, whole_text: Option<&[u8]>, batch: &mut Batch) {
    for slot in slots {
        let number = |primitive: Primitive| {
            let bits = packet.bits(slot.offset, primitive.size())?;
            Some(value_of(primitive, bits))
        };
        let value = match &slot.reading {
            Reading::Number(primitive) => number(*primitive),
            Reading::Label(primitive, labels) => number(*primitive).map(|value| {
                let label = value.to_integer().and_then(|value| labels.get(&value));
                Value::Text(label.cloned().unwrap_or_default())
            }),
            Reading::Text(size) => whole_text
                .or_else(|| packet.text(slot.offset, *size))
                .map(Value::text),
        };
        if let Some(value) = value {
            batch.column_mut(slot.signal).push(row, value);
        }
    }
}

/// Adds an event's fields to the catalog with `prefix` before each, and returns the wanted signals.
fn see_fields<'a>(
    event: EventId,
    prefix: &str,
    fields: impl Iterator<Item = &'a Field>,
    dialect: &Dialect,
    catalog: &mut Catalog,
) -> Result<Vec<Slot>, InputError> {
    let mut slots = Vec::new();
    for field in fields {
        let name = format!("{prefix}{}", field.name);
        if field.is_text() {
            slots.extend(catalog.see_field(Some(event), &name)?.map(|signal| Slot {
                signal,
                offset: field.offset,
                reading: Reading::Text(field.size()),
            }));
            continue;
        }
        let labels = field.enumeration.as_ref().map(|name| dialect.labels(name));
        let labels = labels.filter(|labels| !labels.is_empty());
        for index in 0..usize::from(field.length.unwrap_or(1)) {
            let element = Element {
                event,
                name: match field.length {
                    Some(_) => format!("{name}[{index}]"),
                    None => name.clone(),
                },
                offset: field.offset + index * field.primitive.size(),
                field,
            };
            slots.extend(element.see_number(catalog)?);
            if let Some(labels) = &labels {
                slots.extend(element.see_label(labels, catalog)?);
            }
        }
    }
    Ok(slots)
}

/// A numeric field, or an element of one that is an array.
struct Element<'a> {
    event: EventId,
    /// Its name within the event.
    name: String,
    offset: usize,
    field: &'a Field,
}

impl Element<'_> {
    fn see_number(&self, catalog: &mut Catalog) -> Result<Option<Slot>, InputError> {
        if let Some(unit) = &self.field.unit {
            let signal = format!("{}.{}", catalog.event_name(self.event), self.name);
            catalog.describe(Description {
                units: [(signal, unit.clone())].into(),
                ..Description::default()
            });
        }
        let signal = catalog.see_field(Some(self.event), &self.name)?;
        Ok(signal.map(|signal| Slot {
            signal,
            offset: self.offset,
            reading: Reading::Number(self.field.primitive),
        }))
    }

    fn see_label(
        &self,
        labels: &Labels,
        catalog: &mut Catalog,
    ) -> Result<Option<Slot>, InputError> {
        let name = format!("{}{LABEL_SUFFIX}", self.name);
        let Some(signal) = catalog.see_field(Some(self.event), &name)? else {
            return Ok(None);
        };
        let name = catalog.signal_name(signal).to_owned();
        let levels = labels.values().map(ToString::to_string);
        catalog.describe(Description {
            levels: [(name, levels.chain([String::new()]).collect())].into(),
            ..Description::default()
        });
        Ok(Some(Slot {
            signal,
            offset: self.offset,
            reading: Reading::Label(self.field.primitive, labels.clone()),
        }))
    }
}

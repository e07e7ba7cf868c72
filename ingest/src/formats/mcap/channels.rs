//! Schemas, channels and messages: the records of an MCAP file that carry its data.

use std::sync::Arc;

use foldhash::HashMap;

use super::timestamps::{MessageTimes, TimeChooser};
use super::{CHANNEL, MESSAGE, SCHEMA};
use crate::model::error::excerpt;
use crate::model::{
    Batch, Catalog, Description, DoubtScope, Event, InputError, PUBLISH_TIME_MARKER, SignalId,
    Time, Value,
};
use crate::order::Timeline;
use crate::parse::InputOptions;
use crate::parse::bytes::Bytes;
use crate::payload::{
    FieldTree, LISTED_ELEMENTS, MAX_PROTOBUF_NESTING, MessageReader, MessageValues, StampField,
    Visitor, WireFormat,
};

/// The schema id of a channel that has no schema.
const NO_SCHEMA: u16 = 0;
/// The limit on all schemas and channels together, which stay in memory.
const MAX_DEFINITION_BYTES: usize = 256 << 20;

/// The definition of a message type, as the file has it.
#[derive(PartialEq)]
struct Schema {
    name: String,
    /// The language of the definition, such as `ros2msg`.
    encoding: String,
    data: Vec<u8>,
}

/// A stream of messages that share a topic and a type.
struct Channel {
    topic: Vec<u8>,
    /// The encoding of its messages, such as `cdr`.
    encoding: String,
    schema: Option<Arc<Schema>>,
    /// What reads its messages. This is made for the first of them, as many channels have none.
    decoding: Option<Decoding>,
}

/// The state of a channel that has had a message.
struct Decoding {
    /// The reader of its messages, or `None` if their fields cannot be read.
    reader: Option<MessageReader>,
    fields: FieldTree,
    /// The signal of its messages' publish times, if that is wanted.
    publish_time: Option<SignalId>,
}

/// Turns the messages of all channels into records on a timeline.
pub(super) struct Channels {
    pub timeline: Timeline,
    /// How many messages there have been, or `None` once some are known to be missing.
    pub message_count: Option<u64>,
    times: TimeChooser,
    schemas: HashMap<u16, Arc<Schema>>,
    channels: HashMap<u16, Channel>,
    /// The size of the schemas and the channels so far.
    definition_bytes: usize,
    /// The values of the current message.
    values: MessageValues,
}

fn text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).into_owned()
}

/// Converts a time, and caps it so that a damaged one cannot overflow a sum.
#[inline]
fn capped(nanoseconds: u64) -> Time {
    nanoseconds.min(Time::MAX as u64 / 2) as Time
}

/// Returns what is known of a topic. In a channel's `metadata`, ROS says whether the topic is
/// latched, which means that it keeps its last message for subscribers that come later.
fn describe_topic(topic: &[u8], metadata: &[u8]) -> Description {
    const LATCHED: [&[u8]; 3] = [
        b"latching\x01\0\0\x001",
        b"durability: 1\n",
        b"durability: transient_local",
    ];
    let is_latched = LATCHED
        .iter()
        .any(|mark| memchr::memmem::find(metadata, mark).is_some());
    let on_change = if is_latched {
        vec![text(topic)]
    } else {
        Vec::new()
    };
    Description {
        recorded_events: Some(vec![text(topic)]),
        on_change,
        ..Description::default()
    }
}

/// Says why a message of `topic` could not be read.
#[cold]
fn describe_unreadable(topic: &[u8], unsupported: Option<&str>) -> String {
    let topic = excerpt(topic);
    let deepest = MAX_PROTOBUF_NESTING;
    match unsupported {
        Some(reason) => format!("a message of {topic} {reason}, which is not supported"),
        None => format!(
            "a message of {topic} does not fit its schema, or is nested over {deepest} deep"
        ),
    }
}

impl Channel {
    /// Returns a reader of its messages, or the reason why there is none.
    fn new_reader(&self) -> Result<MessageReader, String> {
        let (name, language, data) = match &self.schema {
            Some(schema) => (&*schema.name, &*schema.encoding, &*schema.data),
            None => ("", "", &[][..]),
        };
        match (self.encoding.as_str(), language) {
            ("json", _) => Ok(MessageReader::json()),
            ("cdr", "ros2msg") => MessageReader::from_msg(name, &text(data), WireFormat::Cdr),
            ("cdr", "ros2idl" | "omgidl") => MessageReader::from_idl(name, &text(data)),
            ("ros1", "ros1msg") => MessageReader::from_msg(name, &text(data), WireFormat::Ros1),
            ("protobuf", "protobuf") => MessageReader::from_descriptors(name, data),
            ("cdr" | "ros1" | "protobuf", _) => Err("the file has no schema for it".to_owned()),
            (other, _) => Err(format!(
                "its encoding is {}, and not cdr, ros1, protobuf or json",
                excerpt(other.as_bytes())
            )),
        }
    }

    /// Registers the topic, and reports it if its fields are wanted but cannot be read.
    #[cold]
    fn start_decoding(
        &self,
        stamp: Option<&StampField>,
        catalog: &mut Catalog,
        batch: &mut Batch,
    ) -> Result<Decoding, InputError> {
        let reader = self.new_reader();
        let fields = FieldTree::new(catalog.see_event(&self.topic)?, stamp.cloned(), catalog);
        if let Err(reason) = &reader
            && fields.is_wanted()
        {
            let message = format!(
                "the fields of {} cannot be read: {reason}",
                excerpt(&self.topic)
            );
            let error = InputError::new(message, "");
            if catalog.wants_everything() {
                let concern = DoubtScope::Fields(text(&self.topic));
                batch.notes.push(error.concerning(concern));
            } else {
                // A filter would take the fields for absent, so a run whose rules read them must
                // not pass.
                batch.losses.push(error);
            }
        }
        Ok(Decoding {
            reader: reader.ok(),
            publish_time: catalog.see_field(Some(fields.event), PUBLISH_TIME_MARKER)?,
            fields,
        })
    }
}

impl Decoding {
    /// Puts a message's wanted values in `values`, and returns false if it cannot be read.
    #[inline]
    fn read(
        &mut self,
        message: &[u8],
        catalog: &mut Catalog,
        values: &mut MessageValues,
    ) -> Result<bool, InputError> {
        values.clear();
        if !self.fields.is_worth_a_visit() {
            return Ok(true);
        }
        let visitor = &mut Visitor {
            tree: &mut self.fields,
            catalog,
            message_values: values,
        };
        let is_read = match &mut self.reader {
            Some(reader) => reader.read(message, visitor).is_some(),
            None => true,
        };
        if let Some(error) = values.refusal.take() {
            return Err(error);
        }
        self.fields.end_visit();
        Ok(is_read)
    }
}

impl Channels {
    pub fn new(options: &InputOptions) -> Channels {
        let times = TimeChooser::new(options);
        Channels {
            timeline: Timeline::new(times.timestamp_source(), options),
            message_count: Some(0),
            times,
            schemas: HashMap::default(),
            channels: HashMap::default(),
            definition_bytes: 0,
            values: MessageValues::default(),
        }
    }

    /// Reads a schema, a channel or a message, and ignores any other record. `offset` is that of
    /// the record, or of its chunk.
    #[inline]
    pub fn read(
        &mut self,
        opcode: u8,
        body: &[u8],
        offset: u64,
        catalog: &mut Catalog,
        batch: &mut Batch,
    ) -> Result<(), InputError> {
        let damage = match opcode {
            SCHEMA | CHANNEL if self.definition_bytes + body.len() > MAX_DEFINITION_BYTES => {
                return Err(InputError::new(
                    "its schemas and channels take more than 256 MiB",
                    "record fewer topics",
                ));
            }
            SCHEMA => match self.add_schema(body) {
                Some(()) => None,
                None => Some("a schema is damaged, or has the id of another".to_owned()),
            },
            CHANNEL => match self.add_channel(body, catalog) {
                Some(()) => None,
                None => Some("a channel is damaged, or has the id of another".to_owned()),
            },
            MESSAGE => self.add_message(body, catalog, batch)?,
            _ => None,
        };
        if let Some(damage) = damage {
            let loss = InputError::new(damage, "").at_byte(offset);
            self.timeline.lose(loss, catalog, batch)?;
        }
        Ok(())
    }

    /// Adds a schema. Returns `None` if it is damaged, or differs from an earlier one with its id.
    fn add_schema(&mut self, body: &[u8]) -> Option<()> {
        let mut rest = Bytes(body);
        let id = rest.u16()?;
        let schema = Arc::new(Schema {
            name: text(rest.counted()?),
            encoding: text(rest.counted()?),
            data: rest.counted()?.to_vec(),
        });
        let known = self.schemas.entry(id).or_insert_with(|| {
            self.definition_bytes += body.len();
            schema.clone()
        });
        (id == NO_SCHEMA || *known == schema).then_some(())
    }

    /// Adds a channel. Returns `None` if it is damaged, or differs from an earlier one with its id.
    fn add_channel(&mut self, body: &[u8], catalog: &mut Catalog) -> Option<()> {
        let mut rest = Bytes(body);
        let id = rest.u16()?;
        let schema = match rest.u16()? {
            NO_SCHEMA => None,
            schema_id => self.schemas.get(&schema_id),
        };
        let topic = rest.counted()?;
        let encoding = text(rest.counted()?);

        let known = self.channels.entry(id).or_insert_with(|| {
            self.definition_bytes += body.len();
            let metadata = rest.counted().unwrap_or_default();
            catalog.describe(describe_topic(topic, metadata));
            Channel {
                topic: topic.to_vec(),
                encoding: encoding.clone(),
                schema: schema.cloned(),
                decoding: None,
            }
        });
        let is_same =
            known.topic == topic && known.encoding == encoding && known.schema.as_ref() == schema;
        is_same.then_some(())
    }

    /// Adds a message to the timeline, or returns what is wrong with it.
    #[inline]
    fn add_message(
        &mut self,
        body: &[u8],
        catalog: &mut Catalog,
        batch: &mut Batch,
    ) -> Result<Option<String>, InputError> {
        self.message_count = self.message_count.map(|count| count + 1);
        let mut rest = Bytes(body);
        let (Some(id), Some(_sequence), Some(logged), Some(published)) =
            (rest.u16(), rest.u32(), rest.u64(), rest.u64())
        else {
            return Ok(Some("a message is damaged".to_owned()));
        };
        let Some(channel) = self.channels.get_mut(&id) else {
            return Ok(Some("a message belongs to no channel".to_owned()));
        };

        let decoding = match &mut channel.decoding {
            Some(decoding) => decoding,
            None => {
                let decoding = channel.start_decoding(self.times.stamp_field(), catalog, batch)?;
                channel.decoding.insert(decoding)
            }
        };
        let is_read = decoding.read(rest.0, catalog, &mut self.values)?;
        if !is_read && (decoding.fields.is_wanted() || self.times.stamp_field().is_some()) {
            return Ok(Some(describe_unreadable(
                &channel.topic,
                self.values.unsupported,
            )));
        }

        let name = decoding.fields.event;
        let times = MessageTimes {
            logged: capped(logged),
            published: capped(published),
            stamp: self.values.stamp,
        };
        if let Some(signal) = decoding.publish_time {
            let time = Value::from_integer(published.into());
            self.values.samples.push((signal, time));
        }
        let row = self
            .timeline
            .push_row(self.times.choose(name, times), body.len());
        if !self.times.uses_log_time() {
            self.timeline.compare_with_recorder(times.logged);
        }
        self.timeline.incoming.events.push(Event { row, name });
        for (signal, value) in self.values.samples.drain(..) {
            self.timeline.incoming.column_mut(signal).push(row, value);
        }
        Ok(None)
    }

    /// Adds the notes that concern the whole file.
    pub fn finish(&self, catalog: &Catalog, batch: &mut Batch) -> Result<(), InputError> {
        let mut left_out: Vec<_> = self
            .channels
            .values()
            .filter_map(|channel| channel.decoding.as_ref())
            .flat_map(|decoding| {
                let topic = catalog.event_name(decoding.fields.event);
                let fields = decoding.fields.left_out.iter();
                fields.map(move |field| format!("{topic}.{field}"))
            })
            .collect();
        left_out.sort_unstable();
        batch.notes.extend(left_out.into_iter().map(cut_array));
        self.times.finish(catalog, batch)
    }
}

/// Returns the doubt about an array of which `element` is the first that is left out.
fn cut_array(element: String) -> InputError {
    let all_elements = element.replace(&format!("[{LISTED_ELEMENTS}]"), "[*]");
    InputError::new(
        format!("`{element}` and the elements after it are left out"),
        format!("rules can still read them from this file; a diff needs `ignore {all_elements}`"),
    )
    .concerning(DoubtScope::Values(element))
}

//! Turns messages on topics into records. MCAP and both kinds of ROS bag share this, so the same
//! messages give the same signals, times and doubts in each.
//!
//! A container declares each [`Channel`], and then adds its messages. `decoding` reads their
//! fields, and `timestamps` chooses their times.

mod decoding;
mod timestamps;

use std::sync::Arc;

use decoding::{Decoding, MessageZstd};
use foldhash::HashMap;
use timestamps::{MessageTimes, TimeChooser};

use super::field_tree::{LISTED_ELEMENTS, MessageValues};
use super::ros::library::Library;
pub(crate) use super::ros::standard::Releases;
use crate::model::{Batch, Catalog, Description, DoubtScope, Event, InputError, Time, Value};
use crate::order::Timeline;
use crate::parse::InputOptions;

/// The limit on all schemas and channels together, which stay in memory.
const MAX_DEFINITION_BYTES: usize = 256 << 20;
/// What a message counts for beside its payload, where the timeline holds back the last megabytes.
/// It is the same in every container, and is the size of MCAP's header.
const MESSAGE_OVERHEAD_BYTES: usize = 22;

/// The definition of a message type, as the file has it.
#[derive(PartialEq)]
pub(crate) struct Schema {
    pub name: String,
    /// The language of the definition, such as `ros2msg`. It is empty if there is only a name.
    pub encoding: String,
    pub data: Vec<u8>,
}

/// A stream of messages that share a topic and a type.
pub(crate) struct Channel {
    pub topic: Vec<u8>,
    /// The encoding of its messages, such as `cdr`.
    pub encoding: String,
    pub schema: Option<Arc<Schema>>,
    /// Whether the publisher keeps its last message for subscribers that come later.
    pub is_latched: bool,
}

/// One message, with its times in nanoseconds.
pub(crate) struct Message<'a> {
    pub channel: u64,
    pub logged: u64,
    pub published: Option<u64>,
    /// Its bytes, which may be left out if [`Channels::unread_channels`] lists its channel.
    pub payload: &'a [u8],
    /// The size of the payload in the file.
    pub size: usize,
}

struct ChannelState {
    channel: Channel,
    /// What reads its messages. This is made for the first of them, as many channels have none.
    decoding: Option<Decoding>,
}

/// Turns the messages of all channels into records on a timeline.
pub(crate) struct Channels {
    pub timeline: Timeline,
    times: TimeChooser,
    library: Library,
    channels: HashMap<u64, ChannelState>,
    /// The size of the schemas and the channels so far.
    definition_bytes: usize,
    zstd: MessageZstd,
    /// The values of the current message.
    values: MessageValues,
}

/// Converts a time, and caps it so that a damaged one cannot overflow a sum.
#[inline]
fn capped(nanoseconds: u64) -> Time {
    nanoseconds.min(Time::MAX as u64 / 2) as Time
}

/// Returns true if a topic is latched by its metadata. That is the counted names and values of a
/// ROS 1 connection, or has the YAML of ROS 2's quality of service.
pub(crate) fn says_latched(metadata: &[u8]) -> bool {
    const LATCHED: [&[u8]; 3] = [
        b"latching\x01\0\0\x001",
        b"durability: 1\n",
        b"durability: transient_local",
    ];
    LATCHED
        .iter()
        .any(|mark| memchr::memmem::find(metadata, mark).is_some())
}

/// Returns the loss for a bag whose recorder crashed, or is still at work.
pub(crate) fn not_closed() -> InputError {
    InputError::new(
        "the bag was not closed, so its last messages may be missing",
        "to judge just an earlier part, use --until",
    )
}

impl Channel {
    fn topic_name(&self) -> String {
        String::from_utf8_lossy(&self.topic).into_owned()
    }

    fn describe(&self) -> Description {
        Description {
            recorded_events: Some(vec![self.topic_name()]),
            on_change: Vec::from_iter(self.is_latched.then(|| self.topic_name())),
            ..Description::default()
        }
    }
}

impl Channels {
    pub fn new(options: &InputOptions) -> Channels {
        let times = TimeChooser::new(options);
        Channels {
            timeline: Timeline::new(times.timestamp_source(), options),
            times,
            library: Library::new(options),
            channels: HashMap::default(),
            definition_bytes: 0,
            zstd: MessageZstd::default(),
            values: MessageValues::default(),
        }
    }

    /// Returns the channels of a ROS bag, which one of `releases` recorded. Its messages have no
    /// publish time.
    pub fn of_bag(options: &InputOptions, releases: Releases) -> Result<Channels, InputError> {
        let mut channels = Channels::new(options);
        if channels.times.uses_publish_time() {
            return Err(InputError::new(
                "a bag of this kind has no publish times",
                "leave out --time-field, or give it `header.stamp`",
            ));
        }
        channels.library.releases = releases;
        Ok(channels)
    }

    /// Counts a schema or a channel against the limit on their size.
    pub fn count_definition(&mut self, size: usize) -> Result<(), InputError> {
        self.definition_bytes += size;
        if self.definition_bytes > MAX_DEFINITION_BYTES {
            return Err(InputError::new(
                "its schemas and channels take more than 256 MiB",
                "record fewer topics",
            ));
        }
        Ok(())
    }

    /// Adds a channel that took `size` bytes of the file. Returns false if it differs from an
    /// earlier one with its id.
    pub fn add_channel(
        &mut self,
        id: u64,
        channel: Channel,
        size: usize,
        catalog: &mut Catalog,
    ) -> Result<bool, InputError> {
        if let Some(ChannelState { channel: known, .. }) = self.channels.get(&id) {
            return Ok(known.topic == channel.topic
                && known.encoding == channel.encoding
                && known.schema == channel.schema);
        }
        self.count_definition(size + size_of::<ChannelState>())?;
        catalog.describe(channel.describe());
        let state = ChannelState {
            channel,
            decoding: None,
        };
        self.channels.insert(id, state);
        Ok(true)
    }

    /// Returns the channels of whose further messages only the times are needed.
    #[cfg(feature = "sqlite")]
    pub fn unread_channels(&self) -> impl Iterator<Item = u64> {
        let is_unread = |decoding: &Decoding| !decoding.needs_payload();
        self.channels
            .iter()
            .filter(move |(_, state)| state.decoding.as_ref().is_some_and(is_unread))
            .map(|(&id, _)| id)
    }

    /// Adds a message to the timeline, or returns what is wrong with it.
    #[inline]
    pub fn add_message(
        &mut self,
        message: Message,
        catalog: &mut Catalog,
        batch: &mut Batch,
    ) -> Result<Option<String>, InputError> {
        let Some(ChannelState { channel, decoding }) = self.channels.get_mut(&message.channel)
        else {
            return Ok(Some("a message belongs to no channel".to_owned()));
        };
        let stamp_field = self.times.stamp_field();
        let decoding = match decoding {
            Some(decoding) => decoding,
            None => {
                let mut new = Decoding::start(channel, &self.library, stamp_field, catalog, batch)?;
                if message.published.is_some() {
                    new.see_publish_time(catalog)?;
                }
                decoding.insert(new)
            }
        };
        let is_read = decoding.read(message.payload, &mut self.zstd, catalog, &mut self.values)?;
        if !is_read && (decoding.fields().is_wanted() || stamp_field.is_some()) {
            let unsupported = self.values.unsupported;
            return Ok(Some(decoding.describe_unreadable(channel, unsupported)));
        }

        let name = decoding.fields().event;
        let times = MessageTimes {
            logged: capped(message.logged),
            published: message.published.map(capped),
            stamp: self.values.stamp,
        };
        if let Some((signal, published)) = decoding.publish_time.zip(message.published) {
            let time = Value::from_integer(published.into());
            self.values.samples.push((signal, time));
        }
        let size = MESSAGE_OVERHEAD_BYTES + message.size;
        let row = self.timeline.push_row(self.times.choose(name, times), size);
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
            .filter_map(|state| state.decoding.as_ref())
            .flat_map(Decoding::all_fields)
            .flat_map(|tree| {
                let topic = catalog.event_name(tree.event);
                let fields = tree.left_out.iter();
                fields.map(move |field| format!("{topic}.{field}"))
            })
            .collect();
        left_out.sort_unstable();
        left_out.dedup();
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

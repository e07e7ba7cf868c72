//! Finds the definition of one channel's messages, and reads their fields by it.

use std::io::Read;

use super::Channel;
use crate::model::error::excerpt;
use crate::model::{Batch, Catalog, DoubtScope, InputError, PUBLISH_TIME_MARKER, SignalId};
use crate::payload::field_tree::{FieldTree, MessageValues, StampField, Visitor};
use crate::payload::ros::library::Library;
use crate::payload::{MAX_PROTOBUF_NESTING, MessageReader, WireFormat};

/// How a message starts that ROS 2 has compressed by itself. One in CDR starts with a zero.
const ZSTD_MAGIC: &[u8] = b"\x28\xb5\x2f\xfd";
/// The size of the largest such message, once it is decompressed.
const MAX_MESSAGE_BYTES: u64 = 1 << 30;
/// Why a message cannot be read that fits several layouts, as the rest of a sentence about it.
const AMBIGUOUS: &str = "fits more than one version of its type";
const GIVE_RECORDED_VERSION: &str = "give the one that was recorded with --msg";

/// One way in which a channel's messages may be laid out.
struct Layout {
    /// The reader of the messages, or `None` if their fields cannot be read.
    reader: Option<MessageReader>,
    fields: FieldTree,
}

/// The state of a channel that has had a message.
pub(super) struct Decoding {
    layout: Layout,
    /// The layouts that other releases of ROS give the type, if the log does not say which it has.
    other_layouts: Vec<Layout>,
    /// Whether the definition comes from the library, for want of one in the file.
    is_from_library: bool,
    is_cdr: bool,
    /// The signal of its messages' publish times, if that is wanted.
    pub publish_time: Option<SignalId>,
}

/// Where a channel's readers come from, or why there are none.
enum Readers {
    File(Result<MessageReader, String>),
    Library(Result<Vec<MessageReader>, InputError>),
}

fn find_readers(channel: &Channel, library: &Library) -> Readers {
    let (name, language, data) = match &channel.schema {
        Some(schema) => (&*schema.name, &*schema.encoding, &*schema.data),
        None => ("", "", &[][..]),
    };
    let text = || String::from_utf8_lossy(data);
    Readers::File(match (channel.encoding.as_str(), language) {
        ("json", _) => Ok(MessageReader::json()),
        ("cdr", "ros2msg") => MessageReader::from_msg(name, &text(), WireFormat::Cdr),
        ("cdr", "ros2idl" | "omgidl") => MessageReader::from_idl(name, &text()),
        ("ros1", "ros1msg") => MessageReader::from_msg(name, &text(), WireFormat::Ros1),
        ("protobuf", "protobuf") => MessageReader::from_descriptors(name, data),
        ("cdr", _) if name.contains('/') => {
            return Readers::Library(library.readers(name, WireFormat::Cdr));
        }
        ("ros1", _) if name.contains('/') => {
            return Readers::Library(library.readers(name, WireFormat::Ros1));
        }
        ("cdr" | "ros1" | "protobuf", _) => Err("the file has no schema for it".to_owned()),
        (other, _) => Err(format!(
            "its encoding is {}, and not cdr, ros1, protobuf or json",
            excerpt(other.as_bytes())
        )),
    })
}

impl Layout {
    /// Returns how many bytes the message leaves over, or `None` if it does not fit.
    fn padding_of(
        &mut self,
        message: &[u8],
        catalog: &mut Catalog,
        values: &mut MessageValues,
    ) -> Option<usize> {
        let visitor = &mut Visitor {
            tree: &mut self.fields,
            catalog,
            message_values: values,
        };
        self.reader.as_ref()?.padding_of(message, visitor)
    }

    /// Returns the names of the fields that the message would give, without adding them to the run.
    #[cold]
    fn field_names(&mut self, message: &[u8]) -> Option<Vec<String>> {
        let mut catalog = Catalog::everything();
        let event = catalog.see_event(b"trial").ok()?;
        let visitor = &mut Visitor {
            tree: &mut FieldTree::new(event, None, &catalog),
            catalog: &mut catalog,
            message_values: &mut MessageValues::default(),
        };
        self.reader.as_mut()?.read(message, visitor)?;
        Some(catalog.seen_signals().map(str::to_owned).collect())
    }
}

impl Decoding {
    /// Registers the topic, and reports it if its fields are wanted but cannot be read.
    #[cold]
    pub fn start(
        channel: &Channel,
        library: &Library,
        stamp: Option<&StampField>,
        catalog: &mut Catalog,
        batch: &mut Batch,
    ) -> Result<Decoding, InputError> {
        let (readers, is_from_library) = match find_readers(channel, library) {
            Readers::File(Ok(reader)) => (Ok(vec![reader]), false),
            Readers::File(Err(reason)) => (Err(InputError::new(reason, "")), false),
            Readers::Library(readers) => (readers, true),
        };
        let event = catalog.see_event(&channel.topic)?;
        let new_layout = |reader| Layout {
            reader,
            fields: FieldTree::new(event, stamp.cloned(), catalog),
        };
        let (readers, problem) = match readers {
            Ok(readers) => (readers, None),
            Err(problem) => (Vec::new(), Some(problem)),
        };
        let mut readers = readers.into_iter();
        let layout = new_layout(readers.next());
        let other_layouts = readers.map(Some).map(new_layout).collect();

        if let Some(mut problem) = problem
            && layout.fields.is_wanted()
        {
            let topic = excerpt(&channel.topic);
            problem.message = format!("the fields of {topic} cannot be read: {}", problem.message);
            if is_from_library || catalog.wants_everything() {
                let concern = DoubtScope::Fields(channel.topic_name());
                batch.notes.push(problem.concerning(concern));
            } else {
                // A filter would take the fields for absent, so a run whose rules read them must
                // not pass.
                batch.losses.push(problem);
            }
        }
        Ok(Decoding {
            layout,
            other_layouts,
            is_from_library,
            is_cdr: channel.encoding == "cdr",
            publish_time: None,
        })
    }

    #[cold]
    pub fn see_publish_time(&mut self, catalog: &mut Catalog) -> Result<(), InputError> {
        self.publish_time = catalog.see_field(Some(self.fields().event), PUBLISH_TIME_MARKER)?;
        Ok(())
    }

    #[inline]
    pub fn fields(&self) -> &FieldTree {
        &self.layout.fields
    }

    /// Returns the fields of each layout.
    pub fn all_fields(&self) -> impl Iterator<Item = &FieldTree> {
        let others = self.other_layouts.iter().map(|layout| &layout.fields);
        others.chain([self.fields()])
    }

    /// Returns true if the next message's bytes will be looked at.
    #[inline]
    pub fn needs_payload(&self) -> bool {
        self.fields().is_worth_a_visit() && self.layout.reader.is_some()
    }

    /// Puts a message's wanted values in `values`, and returns false if it cannot be read.
    #[inline]
    pub fn read<'a>(
        &mut self,
        mut message: &'a [u8],
        zstd: &'a mut MessageZstd,
        catalog: &mut Catalog,
        values: &mut MessageValues,
    ) -> Result<bool, InputError> {
        values.clear();
        if !self.needs_payload() {
            return Ok(true);
        }
        if self.is_cdr && message.starts_with(ZSTD_MAGIC) {
            let Some(decompressed) = zstd.decompress(message) else {
                return Ok(false);
            };
            message = decompressed;
        }
        if !self.other_layouts.is_empty() && !self.choose_layout(message, catalog, values) {
            values.unsupported = Some(AMBIGUOUS);
            return Ok(false);
        }

        let Layout { reader, fields } = &mut self.layout;
        let visitor = &mut Visitor {
            tree: fields,
            catalog,
            message_values: values,
        };
        let is_read = reader
            .as_mut()
            .is_some_and(|reader| reader.read(message, visitor).is_some());
        if let Some(error) = values.refusal.take() {
            return Err(error);
        }
        fields.end_visit();
        Ok(is_read)
    }

    /// Changes to the layout that the message fills best. Returns false if another fits as well
    /// and gives other fields. One message does not settle the layout of the rest, as an empty list
    /// fits every layout of its elements.
    fn choose_layout(
        &mut self,
        message: &[u8],
        catalog: &mut Catalog,
        values: &mut MessageValues,
    ) -> bool {
        let mut least = self.layout.padding_of(message, catalog, values);
        let mut is_ambiguous = false;
        for other in &mut self.other_layouts {
            let Some(padding) = other.padding_of(message, catalog, values) else {
                continue;
            };
            if least.is_none_or(|least| padding < least) {
                least = Some(padding);
                is_ambiguous = false;
                std::mem::swap(&mut self.layout, other);
            } else if least == Some(padding) {
                is_ambiguous |= other.field_names(message) != self.layout.field_names(message);
            }
        }
        !is_ambiguous
    }

    /// Says why a message could not be read.
    #[cold]
    pub fn describe_unreadable(&self, channel: &Channel, unsupported: Option<&str>) -> String {
        let topic = excerpt(&channel.topic);
        let deepest = MAX_PROTOBUF_NESTING;
        match (unsupported, &channel.schema) {
            (Some(AMBIGUOUS), _) => {
                format!("a message of {topic} {AMBIGUOUS}; {GIVE_RECORDED_VERSION}")
            }
            (Some(reason), _) => format!("a message of {topic} {reason}, which is not supported"),
            (None, Some(schema)) if self.is_from_library => format!(
                "a message of {topic} is damaged, or has another version of {}; \
                 {GIVE_RECORDED_VERSION}",
                excerpt(schema.name.as_bytes())
            ),
            (None, _) => format!(
                "a message of {topic} does not fit its schema, or is nested over {deepest} deep"
            ),
        }
    }
}

/// Decompresses one message after another, and reuses its buffers.
#[derive(Default)]
pub(super) struct MessageZstd {
    message: Vec<u8>,
    context: Option<zstd::zstd_safe::DCtx<'static>>,
}

impl MessageZstd {
    /// Returns the message, or `None` if it is damaged or too large.
    fn decompress(&mut self, packed: &[u8]) -> Option<&[u8]> {
        self.message.clear();
        // After an error the context is in no known state, so it is kept only on success.
        let mut context = self.context.take().unwrap_or_default();
        let size = zstd::Decoder::with_context(packed, &mut context)
            .take(MAX_MESSAGE_BYTES + 1)
            .read_to_end(&mut self.message)
            .ok()?;
        if size as u64 > MAX_MESSAGE_BYTES {
            return None;
        }
        self.context = Some(context);
        Some(&self.message)
    }
}

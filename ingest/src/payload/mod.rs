//! Message encodings, whatever container carries them.
//!
//! A container, such as MCAP, keeps a [`MessageReader`] and a [`FieldTree`] for each topic. The
//! reader walks a message's bytes and shows each field to a [`Visitor`]. That looks the field up in
//! the tree, and either converts its value or has the reader skip it.
//!
//! `ros`, `protobuf` and `json` each read one family of encodings. `idl` builds the schema for
//! `ros` from an IDL text.

pub(crate) mod can;
mod field_tree;
mod idl;
mod json;
mod protobuf;
mod ros;

pub(crate) use field_tree::{FieldTree, LISTED_ELEMENTS, MessageValues, StampField, Visitor};
use json::JsonReader;
pub(crate) use protobuf::MAX_NESTING as MAX_PROTOBUF_NESTING;
use protobuf::ProtobufSchema;
use ros::schema::RosSchema;
pub(crate) use ros::schema::WireFormat;

/// The reader of one type of message.
///
/// Each constructor takes the type's name and its definition. If that cannot be used, the error is
/// a clause about the topic, such as "its schema does not define `Pose`".
pub(crate) enum MessageReader {
    Ros(RosSchema, WireFormat),
    Protobuf(ProtobufSchema),
    Json(JsonReader),
}

impl MessageReader {
    /// Returns a reader for a ROS `.msg` text, which includes the types that it uses.
    pub fn from_msg(name: &str, source: &str, wire: WireFormat) -> Result<MessageReader, String> {
        Ok(MessageReader::Ros(
            ros::parse_msg(name, source, wire)?,
            wire,
        ))
    }

    /// Returns a reader of CDR for an IDL text.
    pub fn from_idl(name: &str, source: &str) -> Result<MessageReader, String> {
        Ok(MessageReader::Ros(
            idl::parse(name, source)?,
            WireFormat::Cdr,
        ))
    }

    /// Returns a reader of protobuf for an encoded `FileDescriptorSet`.
    pub fn from_descriptors(name: &str, descriptors: &[u8]) -> Result<MessageReader, String> {
        ProtobufSchema::new(name, descriptors).map(MessageReader::Protobuf)
    }

    /// Returns a reader of JSON objects, which need no definition.
    pub fn json() -> MessageReader {
        MessageReader::Json(JsonReader::default())
    }

    /// Shows a message's fields to the visitor. Returns `None` if it does not fit its type, or uses
    /// something that the visitor has been told is unsupported.
    #[inline]
    pub fn read(&mut self, message: &[u8], visitor: &mut Visitor) -> Option<()> {
        match self {
            MessageReader::Ros(schema, wire) => schema.read(message, *wire, visitor),
            MessageReader::Protobuf(schema) => schema.read(message, visitor),
            MessageReader::Json(reader) => reader.read(message, visitor),
        }
    }
}

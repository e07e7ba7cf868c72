//! Message encodings, whatever container carries them.
//!
//! A container, such as MCAP or a ROS bag, hands its messages to `channels`. That keeps a
//! [`MessageReader`] and a `FieldTree` for each topic. The reader walks a message's bytes and shows
//! each field to a [`Visitor`]. That looks the field up in the tree, and either converts its value
//! or has the reader skip it.
//!
//! `ros`, `protobuf` and `json` each read one family of encodings. `idl` builds the schema for
//! `ros` from an IDL text. `can` decodes CAN frames by a DBC, and stands apart from the rest.

pub(crate) mod can;
pub(crate) mod channels;
mod field_tree;
mod idl;
mod json;
mod protobuf;
mod ros;

use field_tree::Visitor;
use json::JsonReader;
use protobuf::MAX_NESTING as MAX_PROTOBUF_NESTING;
use protobuf::ProtobufSchema;
use ros::schema::{RosSchema, WireFormat};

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

    /// Returns how many bytes of padding a ROS message leaves over, without showing its fields.
    /// Returns `None` if it does not fit its type.
    pub fn padding_of(&self, message: &[u8], visitor: &mut Visitor) -> Option<usize> {
        match self {
            MessageReader::Ros(schema, wire) => schema.walk(message, *wire, None, visitor),
            MessageReader::Protobuf(_) | MessageReader::Json(_) => None,
        }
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

//! The records of a ROS 1 bag. Each is a header of named fields and then its data, both counted.

use std::sync::Arc;

use crate::model::time::SECOND;
use crate::parse::bytes::Bytes;
use crate::payload::channels::{Channel, Schema};

/// The size of the largest header of a record. A real one has a few numbers and a topic's name.
const MAX_HEADER_BYTES: usize = 1 << 20;
/// The size of a message's entry in the index that follows a chunk.
const INDEX_ENTRY_BYTES: u64 = 12;
/// The size of a connection's entry in a chunk's summary.
const COUNT_ENTRY_BYTES: u64 = 8;
/// The MD5 sum of a type that has no fields.
const MD5_OF_NO_FIELDS: &[u8] = b"d41d8cd98f00b204e9800998ecf8427e";

/// What a record's header says.
#[derive(Clone, Copy)]
pub(super) enum Header<'a> {
    Message {
        connection: u32,
        time_ns: u64,
    },
    /// The first record of the file.
    Bag {
        /// Where the index at the end starts, or 0 while the bag is open.
        index_offset: u64,
        encryptor: &'a [u8],
    },
    /// Where one connection's messages are in the chunk before.
    ChunkIndex,
    Chunk {
        compression: &'a [u8],
        /// The size of its records once they are decompressed.
        size: u32,
    },
    /// How many messages a chunk has. These are the last records of a bag that was closed.
    ChunkSummary,
    Connection {
        id: u32,
        topic: &'a [u8],
    },
}

/// A record up to its data.
pub(super) struct RecordStart<'a> {
    pub header: Header<'a>,
    /// The offset of the data from the start of the record.
    pub data_offset: usize,
    pub data_length: usize,
}

/// Why there is no record at the start of some bytes.
pub(super) enum NoRecord {
    Incomplete,
    Damaged,
}

/// The fields that a header can have.
#[derive(Default)]
struct Fields<'a> {
    op: &'a [u8],
    conn: &'a [u8],
    time: &'a [u8],
    count: &'a [u8],
    size: &'a [u8],
    index_pos: &'a [u8],
    encryptor: &'a [u8],
    compression: &'a [u8],
    topic: Option<&'a [u8]>,
}

/// Takes a field, which is a counted `name=value`.
#[inline]
fn take_field<'a>(fields: &mut Bytes<'a>) -> Option<(&'a [u8], &'a [u8])> {
    let field = fields.counted()?;
    let equals = field.iter().position(|&byte| byte == b'=')?;
    Some((&field[..equals], &field[equals + 1..]))
}

#[inline]
fn number(value: &[u8]) -> Option<u32> {
    value.try_into().ok().map(u32::from_le_bytes)
}

#[inline]
fn parse_header(header: &[u8], data_length: u32) -> Option<Header<'_>> {
    let mut fields = Fields::default();
    let mut rest = Bytes(header);
    while !rest.0.is_empty() {
        let (name, value) = take_field(&mut rest)?;
        match name {
            b"op" => fields.op = value,
            b"conn" => fields.conn = value,
            b"time" => fields.time = value,
            b"count" => fields.count = value,
            b"size" => fields.size = value,
            b"index_pos" => fields.index_pos = value,
            b"encryptor" => fields.encryptor = value,
            b"compression" => fields.compression = value,
            b"topic" => fields.topic = Some(value),
            _ => {}
        }
    }

    // A wrong length in a record that is skipped would otherwise hide the chunks after it.
    let has_entries_of = |entry_bytes: u64| {
        number(fields.count)
            .is_some_and(|count| u64::from(count) * entry_bytes == u64::from(data_length))
    };
    Some(match fields.op {
        [0x02] => {
            let (seconds, nanoseconds) = fields.time.split_at_checked(4)?;
            Header::Message {
                connection: number(fields.conn)?,
                time_ns: u64::from(number(seconds)?) * SECOND as u64
                    + u64::from(number(nanoseconds)?),
            }
        }
        [0x03] => Header::Bag {
            index_offset: u64::from_le_bytes(fields.index_pos.try_into().ok()?),
            encryptor: fields.encryptor,
        },
        [0x04] if has_entries_of(INDEX_ENTRY_BYTES) => Header::ChunkIndex,
        [0x05] => Header::Chunk {
            compression: fields.compression,
            size: number(fields.size)?,
        },
        [0x06] if has_entries_of(COUNT_ENTRY_BYTES) => Header::ChunkSummary,
        [0x07] => Header::Connection {
            id: number(fields.conn)?,
            topic: fields.topic?,
        },
        _ => return None,
    })
}

impl<'a> RecordStart<'a> {
    #[inline]
    pub fn parse(bytes: &'a [u8]) -> Result<RecordStart<'a>, NoRecord> {
        let mut rest = Bytes(bytes);
        let header_length = rest.u32().ok_or(NoRecord::Incomplete)? as usize;
        if header_length > MAX_HEADER_BYTES {
            return Err(NoRecord::Damaged);
        }
        let header = rest.take(header_length).ok_or(NoRecord::Incomplete)?;
        let data_length = rest.u32().ok_or(NoRecord::Incomplete)?;
        Ok(RecordStart {
            header: parse_header(header, data_length).ok_or(NoRecord::Damaged)?,
            data_offset: bytes.len() - rest.0.len(),
            data_length: data_length as usize,
        })
    }

    /// Returns the size of the whole record.
    #[inline]
    pub fn length(&self) -> usize {
        self.data_offset.saturating_add(self.data_length)
    }

    /// Returns the data, if `bytes`, which start with the record, have all of it.
    #[inline]
    pub fn data(&self, bytes: &'a [u8]) -> Option<&'a [u8]> {
        bytes.get(self.data_offset..self.length())
    }
}

/// Returns the channel that a connection's data describes. `topic` is the one that it was recorded
/// under, while the data may have the name by which its publisher knew it.
pub(super) fn parse_connection(topic: &[u8], data: &[u8]) -> Option<Channel> {
    let mut type_name = None;
    let mut definition: &[u8] = &[];
    let mut has_no_fields = false;
    let mut is_latched = false;
    let mut rest = Bytes(data);
    while !rest.0.is_empty() {
        match take_field(&mut rest)? {
            (b"type", value) => type_name = Some(value),
            (b"message_definition", value) => definition = value,
            (b"md5sum", value) => has_no_fields = value == MD5_OF_NO_FIELDS,
            (b"latching", value) => is_latched = value == b"1",
            _ => {}
        }
    }
    // Bridges and microcontrollers may publish a type without sending its definition.
    let is_defined = has_no_fields || !definition.trim_ascii().is_empty();
    let schema = Schema {
        name: String::from_utf8_lossy(type_name?).into_owned(),
        encoding: if is_defined { "ros1msg" } else { "" }.to_owned(),
        data: definition.to_vec(),
    };
    Some(Channel {
        topic: topic.to_vec(),
        encoding: "ros1".to_owned(),
        schema: Some(Arc::new(schema)),
        is_latched,
    })
}

/// Returns how many messages the data of a chunk's summary counts.
pub(super) fn count_messages(summary: &[u8]) -> u64 {
    let entries = summary.chunks_exact(COUNT_ENTRY_BYTES as usize);
    let counts = entries.filter_map(|entry| number(&entry[4..]));
    counts.map(u64::from).sum()
}

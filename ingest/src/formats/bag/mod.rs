//! ROS 1 bags of version 2.0: chunks of connections and messages, and then an index.
//!
//! This file cuts the bytes into records, which `record` parses. `chunk` decompresses a chunk, and
//! `payload::channels` turns the messages into the run's records.
//!
//! The file is read from front to back, and its index serves only to count the messages, so a pipe
//! and a bag that was never closed read alike. The recorder fills in a chunk's sizes only when it
//! ends the chunk. A chunk without them is therefore read up to where its own contents end.

mod chunk;
mod record;

use chunk::{Compression, Unpacker};
use record::{Header, NoRecord, RecordStart};

use crate::model::error::excerpt;
use crate::model::{Batch, Catalog, Decoder, InputError};
use crate::parse::InputOptions;
use crate::parse::damage::cut_short;
use crate::payload::channels::{Channels, Message, Releases, not_closed};

const MAGIC: &[u8] = b"#ROSBAG V2.0\n";
/// How the first line starts in every version.
const ANY_VERSION: [&[u8]; 3] = [b"#ROSBAG V", b"#ROSRECORD V", b"#ROSLOG V"];
/// The longest first line of any version.
const MAX_FIRST_LINE_BYTES: usize = 16;
/// The size of the largest message, and of the largest compressed chunk before or after.
const MAX_RECORD_BYTES: usize = 1 << 30;

const DAMAGE_IN_CHUNK: &str = "a record is damaged, so the rest of its chunk is left out";

/// The part of the file that the decoder has reached.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Section {
    FirstLine,
    BagHeader,
    Data,
    /// A chunk without compression, whose records are read as they come. It ends at this offset.
    PlainChunk(u64),
    /// The index holds no messages, so a cut in it loses none.
    Index,
    /// Damage has made the rest unreadable.
    Abandoned,
}

struct BagDecoder {
    channels: Channels,
    chunks: Unpacker,
    /// The offset of the next byte in the file.
    offset: u64,
    /// How many bytes are left of something that is being skipped.
    bytes_to_skip: u64,
    section: Section,
    /// Where the index starts, or 0 if the bag was open when its header was read.
    index_offset: u64,
    /// How many messages there have been, or `None` once some are known to be missing.
    message_count: Option<u64>,
    /// How many messages the index has counted so far.
    indexed_count: u64,
}

pub(super) fn decoder(options: &InputOptions) -> Result<Box<dyn Decoder>, InputError> {
    Ok(Box::new(BagDecoder {
        channels: Channels::of_bag(options, Releases::ANY)?,
        chunks: Unpacker::default(),
        offset: 0,
        bytes_to_skip: 0,
        section: Section::FirstLine,
        index_offset: 0,
        message_count: Some(0),
        indexed_count: 0,
    }))
}

/// Returns the length of the line that starts the file, or `None` if more bytes are needed.
fn read_first_line(bytes: &[u8]) -> Result<Option<usize>, InputError> {
    if bytes.starts_with(MAGIC) {
        return Ok(Some(MAGIC.len()));
    }
    let start = &bytes[..bytes.len().min(MAX_FIRST_LINE_BYTES)];
    let line = match memchr::memchr(b'\n', start) {
        Some(end) => &start[..end],
        None if start.len() < MAX_FIRST_LINE_BYTES => return Ok(None),
        None => start,
    };
    let version = ANY_VERSION.iter().find_map(|name| line.strip_prefix(*name));
    Err(match version {
        Some(version) => InputError::new(
            format!(
                "this is a ROS bag of version {}, and only 2.0 is read",
                excerpt(version)
            ),
            "convert it with `rosbag fix`",
        ),
        None => InputError::new(
            "this is not a ROS 1 bag",
            "check its name, or --input-format",
        ),
    })
}

impl BagDecoder {
    /// Reports that messages are missing here. The index's count of them then tells nothing new.
    fn report_loss(
        &mut self,
        message: &str,
        catalog: &Catalog,
        batch: &mut Batch,
    ) -> Result<(), InputError> {
        self.message_count = None;
        let loss = InputError::new(message, "").at_byte(self.offset);
        self.channels.timeline.lose(loss, catalog, batch)
    }

    /// Gives up on the rest of a plain chunk, or else on the rest of the file. Returns that it has
    /// used no bytes.
    fn skip_damage(
        &mut self,
        catalog: &Catalog,
        batch: &mut Batch,
    ) -> Result<Option<usize>, InputError> {
        let message = match std::mem::replace(&mut self.section, Section::Abandoned) {
            Section::PlainChunk(end) => {
                self.section = Section::Data;
                self.bytes_to_skip = end - self.offset;
                DAMAGE_IN_CHUNK
            }
            Section::Index => "the index is damaged, or more follows it, which is left out",
            _ => {
                "no whole record starts, or it is over 1 GiB, so the run is judged only up to there"
            }
        };
        self.report_loss(message, catalog, batch)?;
        Ok(Some(0))
    }

    /// Uses what it can at the start of `bytes`. Returns how many it used, or `None` if more are
    /// needed.
    #[inline]
    fn step(
        &mut self,
        bytes: &[u8],
        catalog: &mut Catalog,
        batch: &mut Batch,
    ) -> Result<Option<usize>, InputError> {
        if self.bytes_to_skip > 0 {
            let count = self.bytes_to_skip.min(bytes.len() as u64);
            self.bytes_to_skip -= count;
            return Ok(Some(count as usize));
        }
        let room = match self.section {
            Section::Abandoned => return Ok(Some(bytes.len())),
            Section::FirstLine => {
                return Ok(read_first_line(bytes)?.inspect(|_| self.section = Section::BagHeader));
            }
            Section::PlainChunk(end) => end - self.offset,
            _ => u64::MAX,
        };
        let start = match RecordStart::parse(bytes) {
            Ok(start) if start.length() as u64 <= room => start,
            Err(NoRecord::Incomplete) if (bytes.len() as u64) < room => return Ok(None),
            _ => return self.skip_damage(catalog, batch),
        };

        match (start.header, self.section) {
            (
                Header::Bag {
                    index_offset,
                    encryptor,
                },
                Section::BagHeader,
            ) => {
                refuse_encryption(encryptor)?;
                self.index_offset = index_offset;
                self.section = Section::Data;
                Ok(Some(self.skip_data(&start)))
            }
            (Header::ChunkIndex, Section::Data) => Ok(Some(self.skip_data(&start))),
            (Header::Chunk { compression, size }, Section::Data) => {
                self.read_chunk(&start, compression, size as usize, bytes, catalog, batch)
            }
            (Header::Message { .. }, Section::Data | Section::PlainChunk(_))
            | (
                Header::Connection { .. },
                Section::Data | Section::PlainChunk(_) | Section::Index,
            )
            | (Header::ChunkSummary, Section::Data | Section::Index)
                if start.data_length <= MAX_RECORD_BYTES =>
            {
                let Some(data) = start.data(bytes) else {
                    return Ok(None);
                };
                self.read_record(start.header, data, catalog, batch)?;
                Ok(Some(start.length()))
            }
            _ => self.skip_damage(catalog, batch),
        }
    }

    /// Arranges to skip a record's data, and returns the length of what comes before that.
    fn skip_data(&mut self, start: &RecordStart) -> usize {
        self.bytes_to_skip = start.data_length as u64;
        start.data_offset
    }

    /// Moves on by `length` bytes, and notices the end of a chunk and the start of the index.
    #[inline]
    fn advance(&mut self, length: usize) {
        self.offset += length as u64;
        if self.section == Section::PlainChunk(self.offset) {
            self.section = Section::Data;
        }
        if self.section == Section::Data && self.offset + self.bytes_to_skip == self.index_offset {
            self.section = Section::Index;
        }
    }

    /// Reads a message, a connection or a chunk's summary.
    #[inline]
    fn read_record(
        &mut self,
        header: Header,
        data: &[u8],
        catalog: &mut Catalog,
        batch: &mut Batch,
    ) -> Result<(), InputError> {
        match header {
            Header::Message {
                connection,
                time_ns,
            } => {
                self.message_count = self.message_count.map(|count| count + 1);
                let message = Message {
                    channel: connection.into(),
                    logged: time_ns,
                    published: None,
                    payload: data,
                    size: data.len(),
                };
                if let Some(damage) = self.channels.add_message(message, catalog, batch)? {
                    self.report_loss(&damage, catalog, batch)?;
                }
            }
            Header::Connection { id, topic } => {
                let size = topic.len() + data.len();
                let is_sound = match record::parse_connection(topic, data) {
                    Some(channel) => {
                        self.channels
                            .add_channel(id.into(), channel, size, catalog)?
                    }
                    None => false,
                };
                if !is_sound {
                    let message = "a connection is damaged, or has the id of another";
                    self.report_loss(message, catalog, batch)?;
                }
            }
            Header::ChunkSummary => {
                // A bag that is followed as it grows has no index offset, but ends with these.
                self.section = Section::Index;
                let count = record::count_messages(data);
                self.indexed_count = self.indexed_count.saturating_add(count);
            }
            Header::Bag { .. } | Header::Chunk { .. } | Header::ChunkIndex => {}
        }
        Ok(())
    }

    /// Enters a plain chunk, or reads a compressed one whole. Returns as [`BagDecoder::step`] does.
    fn read_chunk(
        &mut self,
        start: &RecordStart,
        compression: &[u8],
        size: usize,
        bytes: &[u8],
        catalog: &mut Catalog,
        batch: &mut Batch,
    ) -> Result<Option<usize>, InputError> {
        let compression = match compression {
            b"none" if size == start.data_length => {
                self.section = Section::PlainChunk(self.offset + start.length() as u64);
                return Ok(Some(start.data_offset));
            }
            b"none" => return self.skip_damage(catalog, batch),
            b"bz2" => Compression::Bz2,
            b"lz4" => Compression::Lz4,
            other => {
                let message = format!(
                    "a chunk is left out, as its compression is {}, and not none, bz2 or lz4",
                    excerpt(other)
                );
                self.report_loss(&message, catalog, batch)?;
                return Ok(Some(self.skip_data(start)));
            }
        };

        let packed = &bytes[start.data_offset..];
        let length = if start.data_length == 0 {
            let packed = &packed[..packed.len().min(MAX_RECORD_BYTES)];
            match self
                .chunks
                .unpack_stream(compression, packed, MAX_RECORD_BYTES)
            {
                Ok(Some(length)) => length,
                Ok(None) if packed.len() < MAX_RECORD_BYTES => return Ok(None),
                _ => return self.skip_damage(catalog, batch),
            }
        } else if start.data_length > MAX_RECORD_BYTES {
            return self.skip_damage(catalog, batch);
        } else {
            let Some(packed) = start.data(bytes) else {
                return Ok(None);
            };
            if let Err(reason) = self.chunks.unpack(compression, packed, size) {
                self.report_loss(&format!("a chunk is left out, as {reason}"), catalog, batch)?;
                return Ok(Some(start.length()));
            }
            packed.len()
        };

        let records = std::mem::take(&mut self.chunks.records);
        self.read_unpacked(&records, catalog, batch)?;
        self.chunks.records = records;
        Ok(Some(start.data_offset + length))
    }

    /// Reads the records of a chunk that has been decompressed.
    fn read_unpacked(
        &mut self,
        mut records: &[u8],
        catalog: &mut Catalog,
        batch: &mut Batch,
    ) -> Result<(), InputError> {
        while !records.is_empty() {
            if let Ok(start) = RecordStart::parse(records)
                && matches!(
                    start.header,
                    Header::Message { .. } | Header::Connection { .. }
                )
                && let Some(data) = start.data(records)
            {
                self.read_record(start.header, data, catalog, batch)?;
                records = &records[start.length()..];
            } else {
                return self.report_loss(DAMAGE_IN_CHUNK, catalog, batch);
            }
        }
        self.channels.timeline.settle(false, catalog, batch)
    }

    /// Reports what the end of the file shows to be missing.
    fn finish(&mut self, catalog: &Catalog, batch: &mut Batch) -> Result<(), InputError> {
        let loss = match self.section {
            Section::Abandoned => None,
            Section::Index => {
                let indexed = self.indexed_count;
                let count = self.message_count.filter(|&count| count < indexed);
                count.map(|count| {
                    let message =
                        format!("the index counts {indexed} messages, but there are {count}");
                    InputError::new(message, "")
                })
            }
            Section::Data | Section::PlainChunk(_) if self.index_offset == 0 => Some(not_closed()),
            _ => Some(cut_short().at_byte(self.offset)),
        };
        if let Some(loss) = loss {
            self.channels.timeline.lose(loss, catalog, batch)?;
        }
        self.channels.finish(catalog, batch)
    }

    fn decode_records(
        &mut self,
        bytes: &[u8],
        at_end: bool,
        catalog: &mut Catalog,
        batch: &mut Batch,
    ) -> Result<usize, InputError> {
        let mut used = 0;
        while used < bytes.len()
            && let Some(length) = self.step(&bytes[used..], catalog, batch)?
        {
            used += length;
            self.advance(length);
        }
        if at_end {
            self.finish(catalog, batch)?;
        }
        Ok(used)
    }
}

fn refuse_encryption(encryptor: &[u8]) -> Result<(), InputError> {
    if matches!(encryptor, b"" | b"rosbag/NoEncryptor") {
        return Ok(());
    }
    Err(InputError::new(
        format!("this bag is encrypted, by {}", excerpt(encryptor)),
        "decrypt it with `rosbag decrypt`",
    ))
}

impl Decoder for BagDecoder {
    fn decode(
        &mut self,
        bytes: &[u8],
        at_end: bool,
        catalog: &mut Catalog,
        batch: &mut Batch,
    ) -> Result<usize, InputError> {
        let used = self.decode_records(bytes, at_end, catalog, batch);
        let is_over = at_end || used.is_err();
        self.channels.timeline.settle(is_over, catalog, batch)?;
        used
    }
}

//! MCAP: records, each with an opcode and a length, most of them inside compressed chunks.
//!
//! This file cuts the bytes into records. `chunk` unpacks a chunk, and `records` reads the schemas,
//! channels and messages, which `payload::channels` turns into the run's records.
//!
//! The file is read from front to back and its index is not used, so a pipe and a file that was
//! never closed read alike.
//!
//! The `mcap` crate is not used, because a damaged chunk must cost only its own messages. As of
//! 0.26, its streaming reader cannot move on from a chunk whose checksum is wrong, and holds each
//! attachment in memory where this decoder skips it. It can hand over chunks unopened, but then
//! it does little more than read each record's opcode and length, for which it would copy every
//! byte and add `binrw`, `enumset` and their macros to the build.

mod chunk;
mod records;

use records::DataRecords;

use crate::model::{Batch, Catalog, Decoder, InputError};
use crate::parse::InputOptions;
use crate::parse::bytes::Bytes;
use crate::parse::damage::cut_short;

pub(crate) const MAGIC: &[u8] = b"\x89MCAP0\r\n";
/// The size of the largest message, and of the largest chunk whether compressed or not.
const MAX_RECORD_BYTES: u64 = 1 << 30;

// The opcodes of the records that are read.
const FOOTER: u8 = 0x02;
const SCHEMA: u8 = 0x03;
const CHANNEL: u8 = 0x04;
const MESSAGE: u8 = 0x05;
const CHUNK: u8 = 0x06;
const STATISTICS: u8 = 0x0b;
const DATA_END: u8 = 0x0f;

const FOOTER_BYTES: u64 = 20;

/// The part of the file that the decoder has reached.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Section {
    Data,
    /// The summary holds no messages, so a cut in it loses none.
    Summary,
    /// The footer and the closing magic have been read.
    Beyond,
    /// Damage has made the rest unreadable.
    Abandoned,
}

pub(crate) struct McapDecoder {
    data: DataRecords,
    chunks: chunk::Unpacker,
    /// The offset of the next byte in the file.
    offset: u64,
    /// How many bytes are left of a record that is being skipped, such as an attachment.
    bytes_to_skip: u64,
    /// The checksum of the file so far, which the end of the data section states.
    checksum: crc32fast::Hasher,
    section: Section,
}

/// Takes one record, and returns its opcode and its body.
#[inline]
fn take_record<'a>(records: &mut Bytes<'a>) -> Option<(u8, &'a [u8])> {
    let opcode = records.u8()?;
    let length = records.u64()?;
    Some((opcode, records.take(length.try_into().ok()?)?))
}

/// Returns the length of the magic bytes that start the file, or `None` if more bytes are needed.
fn read_magic(bytes: &[u8]) -> Result<Option<usize>, InputError> {
    if !bytes.starts_with(&MAGIC[..bytes.len().min(MAGIC.len())]) {
        return Err(InputError::new(
            "this is not an MCAP file",
            "check its name, or --input-format",
        ));
    }
    Ok((bytes.len() >= MAGIC.len()).then_some(MAGIC.len()))
}

impl McapDecoder {
    pub fn new(options: &InputOptions) -> McapDecoder {
        McapDecoder {
            data: DataRecords::new(options),
            chunks: chunk::Unpacker::default(),
            offset: 0,
            bytes_to_skip: 0,
            checksum: crc32fast::Hasher::new(),
            section: Section::Data,
        }
    }

    /// Reports that messages are missing here. The file's own count of them then tells nothing new.
    fn report_loss(
        &mut self,
        message: &str,
        catalog: &Catalog,
        batch: &mut Batch,
    ) -> Result<(), InputError> {
        self.data.message_count = None;
        let loss = InputError::new(message, "").at_byte(self.offset);
        self.data.channels.timeline.lose(loss, catalog, batch)
    }

    /// Gives up on the rest of the file, which is a loss unless all the data has been read.
    fn abandon(&mut self, catalog: &Catalog, batch: &mut Batch) -> Result<(), InputError> {
        if std::mem::replace(&mut self.section, Section::Abandoned) != Section::Data {
            return Ok(());
        }
        self.report_loss(
            "no whole record starts, or it is over 1 GiB, so the run is judged only up to there",
            catalog,
            batch,
        )
    }

    /// Uses what it can at the start of `bytes`. Returns how many it used, or `None` if more are
    /// needed.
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
        if self.section == Section::Beyond && bytes.iter().any(|&byte| byte != 0) {
            self.section = Section::Abandoned;
            let loss = InputError::new(
                "more follows the end of the file, and is left out",
                "give each file by itself",
            );
            self.data.channels.timeline.lose(loss, catalog, batch)?;
        }
        if matches!(self.section, Section::Beyond | Section::Abandoned) {
            return Ok(Some(bytes.len()));
        }
        if self.offset == 0 {
            return read_magic(bytes);
        }

        let mut rest = Bytes(bytes);
        let (Some(opcode), Some(length)) = (rest.u8(), rest.u64()) else {
            return Ok(None);
        };
        let is_data = self.section == Section::Data;
        let is_read = matches!(opcode, MESSAGE | CHUNK | STATISTICS)
            || (is_data && matches!(opcode, SCHEMA | CHANNEL | DATA_END));
        if opcode == FOOTER && length == FOOTER_BYTES {
            let Some(end) = rest.take(FOOTER_BYTES as usize + MAGIC.len()) else {
                return Ok(None);
            };
            if end.ends_with(MAGIC) {
                self.section = Section::Beyond;
            } else {
                self.abandon(catalog, batch)?;
            }
        } else if matches!(opcode, 0 | FOOTER) || (is_read && length > MAX_RECORD_BYTES) {
            // A writer that streams a chunk fills in its length afterwards, and one that crashes
            // leaves it unset.
            self.abandon(catalog, batch)?;
        } else if !is_read {
            self.bytes_to_skip = length;
        } else {
            let Some(body) = rest.take(length as usize) else {
                return Ok(None);
            };
            self.read_record(opcode, body, catalog, batch)?;
        }
        Ok(Some(bytes.len() - rest.0.len()))
    }

    /// Reads a record that is outside any chunk.
    fn read_record(
        &mut self,
        opcode: u8,
        body: &[u8],
        catalog: &mut Catalog,
        batch: &mut Batch,
    ) -> Result<(), InputError> {
        match opcode {
            DATA_END => {
                self.end_data_section(body, batch);
                Ok(())
            }
            STATISTICS => self.check_message_count(body, catalog, batch),
            CHUNK => self.read_chunk(body, catalog, batch),
            _ => self.data.read(opcode, body, self.offset, catalog, batch),
        }
    }

    fn end_data_section(&mut self, body: &[u8], batch: &mut Batch) {
        self.section = Section::Summary;
        // A writer that computes no checksum states 0.
        if let Some(stated @ 1..) = Bytes(body).u32()
            && stated != self.checksum.clone().finalize()
        {
            batch.losses.push(InputError::new(
                "the file's checksum is wrong, so some of its data is damaged",
                "",
            ));
        }
    }

    /// Reports a loss if the file's statistics count more messages than were read.
    fn check_message_count(
        &mut self,
        statistics: &[u8],
        catalog: &Catalog,
        batch: &mut Batch,
    ) -> Result<(), InputError> {
        if let Some(stated) = Bytes(statistics).u64()
            && let Some(count) = self.data.message_count
            && stated > count
        {
            let message = format!("the file counts {stated} messages, but has {count}");
            self.report_loss(&message, catalog, batch)?;
        }
        Ok(())
    }

    fn read_chunk(
        &mut self,
        body: &[u8],
        catalog: &mut Catalog,
        batch: &mut Batch,
    ) -> Result<(), InputError> {
        let mut records = match self.chunks.unpack(body) {
            Ok(records) => Bytes(records),
            Err(reason) => {
                let message = format!("a chunk is left out, as {reason}");
                return self.report_loss(&message, catalog, batch);
            }
        };
        while !records.0.is_empty() {
            let Some((opcode, body)) = take_record(&mut records) else {
                return self.report_loss("a chunk ends inside a record", catalog, batch);
            };
            self.data.read(opcode, body, self.offset, catalog, batch)?;
        }
        self.data.channels.timeline.settle(false, catalog, batch)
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
            self.checksum.update(&bytes[used..used + length]);
            used += length;
            self.offset += length as u64;
        }

        if at_end {
            if self.section == Section::Data {
                let loss = cut_short().at_byte(self.offset);
                self.data.channels.timeline.lose(loss, catalog, batch)?;
            }
            self.data.channels.finish(catalog, batch)?;
        }
        Ok(used)
    }
}

impl Decoder for McapDecoder {
    fn decode(
        &mut self,
        bytes: &[u8],
        at_end: bool,
        catalog: &mut Catalog,
        batch: &mut Batch,
    ) -> Result<usize, InputError> {
        let used = self.decode_records(bytes, at_end, catalog, batch);
        let is_over = at_end || used.is_err();
        self.data
            .channels
            .timeline
            .settle(is_over, catalog, batch)?;
        used
    }
}

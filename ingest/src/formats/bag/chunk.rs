//! Decompresses a chunk. Its checksums, which bz2 always has and LZ4 may have, are verified before
//! any of its records is believed.

use std::io::Read;

use bzip2::{Decompress, Status};

use super::MAX_RECORD_BYTES;
use crate::parse::bytes::Bytes;

/// The least room that the decompressor is given at a time.
const STEP_BYTES: usize = 64 << 10;

const LZ4_MAGIC: u32 = 0x184d_2204;
// The flags of an LZ4 frame that say which parts it has.
const LZ4_BLOCK_CHECKSUMS: u8 = 0x10;
const LZ4_CONTENT_SIZE: u8 = 0x08;
const LZ4_CONTENT_CHECKSUM: u8 = 0x04;
/// The bit of a block's length that says that it is stored as it is.
const LZ4_STORED: u32 = 1 << 31;

#[derive(Clone, Copy)]
pub(super) enum Compression {
    Bz2,
    Lz4,
}

/// Unpacks one chunk after another, and reuses its buffer.
#[derive(Default)]
pub(super) struct Unpacker {
    /// The records of the last chunk.
    pub records: Vec<u8>,
    /// The state of a bz2 stream whose end has yet to come.
    bz2: Option<Decompress>,
}

/// Returns the length of the LZ4 frame that `bytes` start with, or `None` if they end before it.
fn lz4_frame_length(bytes: &[u8]) -> Option<usize> {
    let mut rest = Bytes(bytes);
    let [.., flags, _block_size] = rest.array::<6>()?;
    let size_if = |flag: u8, size: usize| if flags & flag == 0 { 0 } else { size };
    let _size_and_checksum = rest.take(size_if(LZ4_CONTENT_SIZE, 8) + 1)?;
    while let length @ 1.. = rest.u32()? {
        rest.take((length & !LZ4_STORED) as usize + size_if(LZ4_BLOCK_CHECKSUMS, 4))?;
    }
    rest.take(size_if(LZ4_CONTENT_CHECKSUM, 4))?;
    Some(bytes.len() - rest.0.len())
}

impl Unpacker {
    /// Unpacks a chunk that states its sizes, or says what is wrong with it.
    pub fn unpack(
        &mut self,
        compression: Compression,
        packed: &[u8],
        size: usize,
    ) -> Result<(), String> {
        if size > MAX_RECORD_BYTES {
            return Err("it is over 1 GiB".to_owned());
        }
        let length = self.unpack_stream(compression, packed, size);
        self.bz2 = None;
        if length? != Some(packed.len()) || self.records.len() != size {
            return Err("it is not the size that it states".to_owned());
        }
        Ok(())
    }

    /// Unpacks the stream that `bytes` start with, into at most `limit` bytes, and returns its
    /// length. If it has not ended, this returns `None`, and is to be called again with those bytes
    /// and more.
    pub fn unpack_stream(
        &mut self,
        compression: Compression,
        bytes: &[u8],
        limit: usize,
    ) -> Result<Option<usize>, String> {
        let length = match compression {
            Compression::Bz2 => self.unpack_bz2(bytes, limit),
            Compression::Lz4 => self.unpack_lz4(bytes, limit),
        };
        let length = length.map_err(|error| format!("it cannot be decompressed: {error}"))?;
        if length.is_some() && self.records.len() > limit {
            return Err("it is larger than it states, or than 1 GiB".to_owned());
        }
        Ok(length)
    }

    fn unpack_lz4(&mut self, bytes: &[u8], limit: usize) -> Result<Option<usize>, String> {
        if Bytes(bytes).u32().is_some_and(|magic| magic != LZ4_MAGIC) {
            return Err("it does not start as LZ4 does".to_owned());
        }
        let Some(length) = lz4_frame_length(bytes) else {
            return Ok(None);
        };
        self.records.clear();
        lz4_flex::frame::FrameDecoder::new(&bytes[..length])
            .take(limit as u64 + 1)
            .read_to_end(&mut self.records)
            .map_err(|error| error.to_string())?;
        Ok(Some(length))
    }

    fn unpack_bz2(&mut self, bytes: &[u8], limit: usize) -> Result<Option<usize>, String> {
        let mut stream = self.bz2.take().unwrap_or_else(|| {
            self.records.clear();
            Decompress::new(false)
        });
        loop {
            // The buffer grows with what comes out, not with the size that the chunk claims.
            self.records.reserve(STEP_BYTES);
            let unread = bytes.get(stream.total_in() as usize..).unwrap_or_default();
            let status = stream
                .decompress_vec(unread, &mut self.records)
                .map_err(|error| error.to_string())?;
            if status == Status::StreamEnd || self.records.len() > limit {
                return Ok(Some(stream.total_in() as usize));
            }
            if self.records.len() < self.records.capacity() {
                self.bz2 = Some(stream);
                return Ok(None);
            }
        }
    }
}

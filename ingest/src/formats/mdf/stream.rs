//! Reads a list of blocks as one stream of bytes, and unpacks those that are compressed.

use std::cell::RefCell;
use std::fs::File;
use std::io::{Read, Seek, SeekFrom, Write};
use std::rc::Rc;

use super::file::{MdfFile, damaged, read_at, read_error};
use super::layout::{BlockList, Codec, DataBlock, Packing};
use crate::model::InputError;

/// How much unpacked data all streams together keep in memory. The rest waits in a temporary file.
const MAX_HELD_BYTES: usize = 32 << 20;
/// How many rows are restored at once, so that they stay in the processor's cache.
const TILE_ROWS: usize = 128;

/// What the streams of one file share.
pub(super) struct Storage {
    pub file: MdfFile,
    unpacker: RefCell<Unpacker>,
}

#[derive(Default)]
struct Unpacker {
    stored: Vec<u8>,
    unpacked: Vec<u8>,
    held_bytes: usize,
    spill: Option<File>,
    spill_bytes: u64,
}

/// A part of a stream that cannot be read.
pub(super) struct Damage {
    /// How many bytes were read before it.
    pub sound_bytes: usize,
    /// Where in the stream reading can go on.
    pub resume_at: u64,
    pub error: Box<InputError>,
}

pub(super) struct Stream {
    storage: Rc<Storage>,
    pub list: Rc<BlockList>,
    /// For each byte of a record, whether anything reads it. If it is empty, all are read.
    pub needed_bytes: Vec<bool>,
    /// The index of the block that has been unpacked.
    unpacked_block: Option<usize>,
    /// That block's bytes, unless they are in the temporary file.
    held: Vec<u8>,
    /// This stream's part of the temporary file.
    spilled: std::ops::Range<u64>,
}

impl Storage {
    pub fn new(file: MdfFile) -> Rc<Storage> {
        Rc::new(Storage {
            file,
            unpacker: RefCell::default(),
        })
    }
}

impl Stream {
    pub fn new(storage: &Rc<Storage>, list: &Rc<BlockList>) -> Stream {
        Stream {
            storage: storage.clone(),
            list: list.clone(),
            needed_bytes: Vec::new(),
            unpacked_block: None,
            held: Vec::new(),
            spilled: 0..0,
        }
    }

    /// Fills `bytes` from an offset in the stream.
    pub fn read(&mut self, offset: u64, bytes: &mut [u8]) -> Result<(), Damage> {
        let mut done = 0;
        while done < bytes.len() {
            let at = offset.saturating_add(done as u64);
            let index =
                (self.list.blocks).partition_point(|block| block.start + block.length <= at);
            let Some(&block) = self.list.blocks.get(index) else {
                let short = || InputError::new("a column has fewer values than its master", "");
                return Err(Damage {
                    sound_bytes: done,
                    resume_at: u64::MAX,
                    error: Box::new(self.list.damage.clone().unwrap_or_else(short)),
                });
            };
            let skip = at - block.start;
            let count = (block.length - skip).min((bytes.len() - done) as u64) as usize;
            self.read_block(index, skip, &mut bytes[done..done + count])
                .map_err(|error| Damage {
                    sound_bytes: done,
                    resume_at: block.start + block.length,
                    error: Box::new(error),
                })?;
            done += count;
        }
        Ok(())
    }

    fn read_block(&mut self, index: usize, skip: u64, bytes: &mut [u8]) -> Result<(), InputError> {
        let block = self.list.blocks[index];
        match block.packing {
            Packing::Plain => return self.storage.file.read_data(block.address + skip, bytes),
            Packing::Zeros => bytes.fill(0),
            Packing::Compressed { .. } => {
                if self.unpacked_block != Some(index) {
                    self.release();
                    self.unpack(&block)?;
                    self.unpacked_block = Some(index);
                }
                match &self.storage.unpacker.borrow().spill {
                    Some(spill) if self.held.is_empty() => {
                        read_at(spill, self.spilled.start + skip, bytes)?;
                    }
                    _ => bytes.copy_from_slice(&self.held[skip as usize..][..bytes.len()]),
                }
            }
        }
        Ok(())
    }

    /// Gives up the unpacked block, and keeps its memory for the next.
    fn release(&mut self) {
        self.storage.unpacker.borrow_mut().held_bytes -= self.held.len();
        self.held.clear();
        self.unpacked_block = None;
    }

    fn unpack(&mut self, block: &DataBlock) -> Result<(), InputError> {
        let Packing::Compressed {
            codec,
            stored_bytes,
            row_bytes,
        } = block.packing
        else {
            return Ok(());
        };
        let unpacker = &mut *self.storage.unpacker.borrow_mut();
        unpacker.stored.resize(stored_bytes as usize, 0);
        (self.storage.file).read_data(block.address, &mut unpacker.stored)?;
        if !decompress(
            codec,
            &unpacker.stored,
            block.length,
            &mut unpacker.unpacked,
        ) {
            return Err(damaged(
                block.address,
                "a compressed block cannot be unpacked",
            ));
        }
        let row_bytes = row_bytes as usize;
        if row_bytes > 1 {
            let is_aligned = self.needed_bytes.len() == row_bytes
                && block.start.is_multiple_of(row_bytes as u64);
            let is_needed = |column: usize| !is_aligned || self.needed_bytes[column];
            restore_rows(&unpacker.unpacked, row_bytes, is_needed, &mut self.held);
        } else {
            self.held.extend_from_slice(&unpacker.unpacked);
        }
        if unpacker.held_bytes == 0 || unpacker.held_bytes + self.held.len() <= MAX_HELD_BYTES {
            unpacker.held_bytes += self.held.len();
            return Ok(());
        }

        let bytes = std::mem::take(&mut self.held);
        if self.spilled.end - self.spilled.start < block.length {
            self.spilled = unpacker.spill_bytes..unpacker.spill_bytes + block.length;
            unpacker.spill_bytes = self.spilled.end;
        }
        let spill = match &mut unpacker.spill {
            Some(spill) => spill,
            none => none.insert(tempfile::tempfile().map_err(read_error)?),
        };
        (spill.seek(SeekFrom::Start(self.spilled.start)))
            .and_then(|_| spill.write_all(&bytes))
            .map_err(read_error)
    }
}

impl Drop for Stream {
    fn drop(&mut self) {
        self.release();
    }
}

/// Returns false unless the bytes unpack to exactly `length`, with the right checksum.
fn decompress(codec: Codec, stored: &[u8], length: u64, out: &mut Vec<u8>) -> bool {
    out.clear();
    let mut read = |reader: &mut dyn Read| reader.take(length + 1).read_to_end(out);
    let count = match codec {
        Codec::Deflate => read(&mut flate2::bufread::ZlibDecoder::new(stored)),
        Codec::Zstd => zstd::Decoder::with_buffer(stored).and_then(|mut frames| read(&mut frames)),
        Codec::Lz4 => read(&mut lz4_flex::frame::FrameDecoder::new(stored)),
    };
    count.is_ok_and(|count| count as u64 == length)
}

/// Undoes the transposition, which put each byte of a row beside the same byte of the other rows.
/// The bytes after the last whole row were left as they are.
fn restore_rows(
    transposed: &[u8],
    row_bytes: usize,
    is_needed: impl Fn(usize) -> bool,
    out: &mut Vec<u8>,
) {
    let rows = transposed.len() / row_bytes;
    out.resize(rows * row_bytes, 0);
    for (tile, first) in (out.chunks_mut(TILE_ROWS * row_bytes)).zip((0..).step_by(TILE_ROWS)) {
        for column in (0..row_bytes).filter(|&column| is_needed(column)) {
            let bytes = &transposed[column * rows + first..];
            for (row, &byte) in tile.chunks_exact_mut(row_bytes).zip(bytes) {
                row[column] = byte;
            }
        }
    }
    out.extend_from_slice(&transposed[rows * row_bytes..]);
}

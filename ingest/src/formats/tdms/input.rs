//! Reads scattered bytes of a file.
//!
//! Long stretches are read directly. Short ones go through a cache, since the values of several
//! channels then lie in the same blocks.

use std::fs::File;
use std::io;

use crate::model::InputError;

const BLOCK_BYTES: usize = 16 << 10;
const BLOCKS: usize = 256;
/// How much of the file a batch may span, for its channels to find each other's blocks in the cache.
pub(super) const CACHED_SPAN_BYTES: u64 = (BLOCKS * BLOCK_BYTES / 2) as u64;
/// A stretch of this length is worth a system call of its own.
const DIRECT_BYTES: usize = 2048;

pub(super) struct Input {
    file: File,
    length: u64,
    /// Each block has one place here, which follows from its number.
    blocks: Vec<Block>,
}

#[derive(Clone, Default)]
struct Block {
    number: Option<u64>,
    bytes: Vec<u8>,
}

/// Values of one size that lie evenly apart.
#[derive(Clone, Copy)]
pub(super) struct Strided {
    pub offset: u64,
    pub size: usize,
    /// The distance from the start of one value to that of the next.
    pub stride: u64,
    pub count: usize,
}

pub(super) fn read_error(error: io::Error) -> InputError {
    InputError::new(format!("cannot read it: {error}"), "")
}

#[cfg(unix)]
pub(super) fn read_at(file: &File, offset: u64, bytes: &mut [u8]) -> io::Result<()> {
    std::os::unix::fs::FileExt::read_exact_at(file, bytes, offset)
}

#[cfg(not(unix))]
pub(super) fn read_at(mut file: &File, offset: u64, bytes: &mut [u8]) -> io::Result<()> {
    io::Seek::seek(&mut file, io::SeekFrom::Start(offset))?;
    io::Read::read_exact(&mut file, bytes)
}

impl Input {
    pub fn new(file: File) -> io::Result<Input> {
        Ok(Input {
            length: file.metadata()?.len(),
            file,
            blocks: vec![Block::default(); BLOCKS],
        })
    }

    pub fn length(&self) -> u64 {
        self.length
    }

    /// Fills `bytes` without the cache.
    pub fn read_directly(&self, offset: u64, bytes: &mut [u8]) -> io::Result<()> {
        read_at(&self.file, offset, bytes)
    }

    pub fn read(&mut self, mut offset: u64, mut bytes: &mut [u8]) -> io::Result<()> {
        if bytes.len() >= DIRECT_BYTES {
            return self.read_directly(offset, bytes);
        }
        while !bytes.is_empty() {
            let cached = self.rest_of_block(offset)?;
            let (part, rest) = bytes.split_at_mut(cached.len().min(bytes.len()));
            part.copy_from_slice(&cached[..part.len()]);
            offset += part.len() as u64;
            bytes = rest;
        }
        Ok(())
    }

    /// Fills `packed` with the values, one after the other.
    pub fn gather(&mut self, values: Strided, mut packed: &mut [u8]) -> io::Result<()> {
        let Strided {
            mut offset,
            size,
            stride,
            count,
        } = values;
        if stride == size as u64 || count == 1 {
            return self.read(offset, packed);
        }
        while !packed.is_empty() {
            let cached = self.rest_of_block(offset)?;
            let whole = match cached.len().checked_sub(size) {
                Some(room) => (room as u64 / stride + 1) as usize,
                None => 0,
            };
            let taken = whole.clamp(1, packed.len() / size);
            let (part, rest) = packed.split_at_mut(taken * size);
            let step = stride.min(BLOCK_BYTES as u64) as usize;
            match size {
                _ if whole == 0 => self.read(offset, part)?,
                2 => copy_values(cached, step, 2, part),
                4 => copy_values(cached, step, 4, part),
                8 => copy_values(cached, step, 8, part),
                _ => copy_values(cached, step, size, part),
            }
            offset += taken as u64 * stride;
            packed = rest;
        }
        Ok(())
    }

    /// Returns the bytes from an offset to the end of its block. There is at least one.
    fn rest_of_block(&mut self, offset: u64) -> io::Result<&[u8]> {
        if offset >= self.length {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
        let number = offset / BLOCK_BYTES as u64;
        let start = number * BLOCK_BYTES as u64;
        let block = &mut self.blocks[(number % BLOCKS as u64) as usize];
        if block.number != Some(number) {
            block.number = None;
            let length = (self.length - start).min(BLOCK_BYTES as u64);
            block.bytes.resize(length as usize, 0);
            read_at(&self.file, start, &mut block.bytes)?;
            block.number = Some(number);
        }
        Ok(&block.bytes[(offset - start) as usize..])
    }
}

/// This is inlined so that a constant size makes each copy one instruction.
#[inline(always)]
fn copy_values(block: &[u8], stride: usize, size: usize, packed: &mut [u8]) {
    for (index, value) in packed.chunks_exact_mut(size).enumerate() {
        value.copy_from_slice(&block[index * stride..][..size]);
    }
}

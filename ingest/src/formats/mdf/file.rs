//! Reads parts of the file by their address.

use std::cell::{Cell, RefCell};
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};

use crate::formats::SeekableFile;
use crate::model::InputError;

/// Small reads are served from a page of this size, as linked blocks mostly lie close together.
const PAGE_BYTES: u64 = 4096;
/// The largest block that is not data.
const MAX_BLOCK_BYTES: u64 = 64 << 20;
/// Blocks can be shared, so a description may come to more than the file's size. It may come to
/// this many times that size, and [`SPARE_BYTES`] more.
const MAX_GROWTH: u64 = 16;
const SPARE_BYTES: u64 = 32 << 20;

pub(super) struct MdfFile {
    input: SeekableFile,
    pub length: u64,
    page: RefCell<Page>,
    /// How many more bytes the description of the file may take.
    allowance: Cell<u64>,
}

#[derive(Default)]
struct Page {
    address: u64,
    bytes: Vec<u8>,
}

/// Returns the error for blocks that do not fit together.
pub(super) fn damaged(address: u64, message: impl Into<String>) -> InputError {
    InputError::new(message, "the file is damaged; copy or export it again").at_byte(address)
}

/// Returns the error for a file that is over one of the reader's limits.
pub(super) fn over_limit(message: String) -> InputError {
    InputError::new(message, "export the channels that you need to a new file")
}

pub(super) fn read_error(error: io::Error) -> InputError {
    InputError::new(format!("cannot read it: {error}"), "")
}

/// Fills `bytes` from an address of any file.
pub(super) fn read_at(mut file: &File, address: u64, bytes: &mut [u8]) -> Result<(), InputError> {
    file.seek(SeekFrom::Start(address))
        .and_then(|_| file.read_exact(bytes))
        .map_err(read_error)
}

impl MdfFile {
    pub fn new(input: SeekableFile) -> Result<MdfFile, InputError> {
        let length = input.file.metadata().map_err(read_error)?.len();
        let allowance = length.saturating_mul(MAX_GROWTH);
        Ok(MdfFile {
            input,
            length,
            page: RefCell::default(),
            allowance: Cell::new(allowance.saturating_add(SPARE_BYTES)),
        })
    }

    pub fn name(&self) -> &str {
        &self.input.name
    }

    /// Counts bytes towards the limit on the size of the description.
    pub fn charge(&self, bytes: u64) -> Result<(), InputError> {
        let left = self.allowance.get().checked_sub(bytes).ok_or_else(|| {
            over_limit(format!(
                "its blocks describe more than {MAX_GROWTH} times the file's size"
            ))
        })?;
        self.allowance.set(left);
        Ok(())
    }

    /// Returns a part of the file's description.
    pub fn bytes(&self, address: u64, count: u64) -> Result<Vec<u8>, InputError> {
        if address.saturating_add(count) > self.length {
            let remedy = "the file is cut short or damaged; copy or export it again";
            let error = InputError::new("a block reaches past the end of the file", remedy);
            return Err(error.at_byte(address));
        }
        if count > MAX_BLOCK_BYTES {
            let message = format!("a block is larger than {} MiB", MAX_BLOCK_BYTES >> 20);
            return Err(damaged(address, message));
        }
        self.charge(count)?;
        if count > PAGE_BYTES / 2 {
            let mut bytes = vec![0; count as usize];
            return read_at(&self.input.file, address, &mut bytes).map(|()| bytes);
        }
        let page = &mut *self.page.borrow_mut();
        if address < page.address || address + count > page.address + page.bytes.len() as u64 {
            // A chain of blocks may run backwards, so the page starts a little before the block.
            page.address = address.saturating_sub(PAGE_BYTES / 4);
            let size = PAGE_BYTES.min(self.length - page.address);
            page.bytes.resize(size as usize, 0);
            read_at(&self.input.file, page.address, &mut page.bytes)?;
        }
        Ok(page.bytes[(address - page.address) as usize..][..count as usize].to_vec())
    }

    /// Fills `bytes` with recorded data, and reports that as progress.
    pub fn read_data(&self, address: u64, bytes: &mut [u8]) -> Result<(), InputError> {
        read_at(&self.input.file, address, bytes)?;
        if let Some(on_progress) = &self.input.on_progress {
            on_progress(bytes.len() as u64);
        }
        Ok(())
    }
}

/// The addresses that a chain of linked blocks has passed, so that a loop is noticed.
#[derive(Default)]
pub(super) struct Chain(foldhash::HashSet<u64>);

impl Chain {
    /// Returns false for the link that ends the chain.
    pub fn continues_at(&mut self, address: u64) -> Result<bool, InputError> {
        if address != 0 && !self.0.insert(address) {
            return Err(damaged(address, "a chain of blocks leads back to itself"));
        }
        Ok(address != 0)
    }
}
